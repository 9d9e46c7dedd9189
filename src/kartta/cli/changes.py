"""What `fit` prints of a refit's moves, and of the shapes that it compared."""

from kartta.atlas import Atlas
from kartta.cli.terminal import say

_MOST_MOVES = 5


def print_moves(atlas: Atlas) -> None:
    if atlas.moves is None:
        return
    say()
    for sentence in atlas.moves.sentences(atlas.cluster_names):
        say(f"  {sentence}")
    table = atlas.move_table()
    moved = table[(table["change"] != "stayed") & (table["rows"] > 0)].nlargest(_MOST_MOVES, "rows")
    for move in moved.itertuples():
        say(f"  {move.rows:7,}  from {move.previous_name} to {move.cluster_name}")


def print_shapes(atlas: Atlas) -> None:
    if atlas.shapes:
        say()
        say("  Shape      Held-out error  Training error  Topographic error  Empty units", "dim")
    for row in atlas.shape_table().itertuples():
        errors = f"{row.held_out_error:14.4g}  {row.training_error:14.4g}  {row.topographic_error:17.1%}"
        say(f"  {row.shape:9}  {errors}  {row.empty_share:11.0%}{'  kept' * row.kept}")
