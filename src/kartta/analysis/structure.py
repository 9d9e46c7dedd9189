"""What the search for groups found, in words."""

from typing import NamedTuple

SEPARATE, OVERLAPPING, MIXED, NO_GROUPS = "separate clusters", "overlapping groups", "mixed", "no groups"
NOT_SEPARATE = "no separate clusters"  # all that can be said where overlapping groups were not sought
_BY_DEGREE = "their borders are a matter of degree"


class Structure(NamedTuple):
    """The number of groups, how many separate clusters they lie in, and whether overlap was looked for."""

    n_found: int
    n_separate: int
    overlap_sought: bool

    @property
    def case(self) -> str:
        if self.n_found == 1:
            return NO_GROUPS if self.overlap_sought else NOT_SEPARATE
        return SEPARATE if self.n_found == self.n_separate else OVERLAPPING if self.n_separate == 1 else MIXED

    @property
    def phrase(self) -> str:
        """Such as "3 separate clusters"."""
        if self.case == MIXED:
            return f"{self.n_found} groups in {self.n_separate} {SEPARATE}, within which they overlap"
        return self.case if self.n_found == 1 else f"{self.n_found} {self.case}"

    @property
    def meaning(self) -> str:
        """What that says of the rows."""
        no_valley = "No valley in the rows' density is deeper than chance could make it"
        return {
            SEPARATE: "Gaps or valleys in the rows' density part the clusters.",
            OVERLAPPING: f"No valley in the rows' density parts the groups, so {_BY_DEGREE}.",
            MIXED: f"Gaps or valleys part the clusters, but not the groups within one: {_BY_DEGREE}.",
            NO_GROUPS: f"{no_valley}, and no overlapping groups were found. Faint ones can be missed.",
            NOT_SEPARATE: f"{no_valley}. This model was not tested for overlapping groups.",
        }[self.case]

    def cut_kind(self, k: int) -> str:
        """What the parts of the cut into k are."""
        if k > self.n_found:
            return "segments"
        return OVERLAPPING if k > self.n_separate else SEPARATE

    def cut_meaning(self, k: int) -> str:
        """How the cut into k stands to the one that was found, which it is not."""
        if k > self.n_found:
            return f"The {k} are segments: {'some of ' * (self.n_found > 1)}their borders are a convenience."
        if k > self.n_separate:
            return f"The cut joins some of the overlapping groups; {_BY_DEGREE}."
        if k == 1:
            return "The cut joins them all."
        return f"The cut {'keeps just' if k == self.n_separate else 'joins some of'} the {SEPARATE}."
