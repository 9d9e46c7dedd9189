import pytest

from kartta import DataError, UsageError
from kartta.course.catalogue import Chain, Classify
from kartta.course.parameter_files import read_parameter_files, write_starter


def read(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_parameter_files(folder, [name.lower()])[name.lower()]


@pytest.mark.parametrize(
    "content",
    [
        "3 20 0.25 6",
        "3\r\n20\r\n0,25\r\n6\r\n",
        "\ufeffclusters\tpoints\tstd_dev\tnneur\n\n3\t20\t,25\t6",
        "3, 20, 0.25, 6",
        "3,20,0.25,6",
        "3;20;0,25;6",
        "3.0000000e+00 2.0000000e+01 2.5000000e-01 6.0000000e+00",
        "nneur std_dev points clusters\n6 0,25 20 3",
        "кластеры точки отклонение нейроны\n3 20 0,25 6".encode("cp1251"),
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    assert read(tmp_path, "PAR.DAT", content) == {"clusters": 3, "points": 20, "std_dev": 0.25, "neurons": 6}


@pytest.mark.parametrize("content", ["0,5 1 2\n3 -4 5", "x y\n0.5 3\n1 −4\n2 5", "0.5\n1\n2\n3\n-4\n5"])
def test_test_points(tmp_path, content):
    assert read(tmp_path, "test.dat", content) == {"query": ("0.5 3", "1 -4", "2 5")}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "par.dat",
            "5 10 0.5",
            r"4 numbers \(clusters, points, std_dev, nneur\), such as 5 10 0.5 8, but it holds 3",
        ),
        ("par.dat", "", "but it holds 0"),
        ("par.dat", "5 10 O.5 8", "'O.5' is not a number"),
        ("par.dat", "5 10 8 0,5", "nneur must be a whole number"),
        ("par.dat", "5 10 0.5 8".encode("utf-16"), "save it as UTF-8"),
        ("tp.dat", "20 500 10", "lr must be a number from 0.0001 to 1"),
        ("p_task4.dat", "50 1e99 1 10", "me must be a whole number from 1 to"),
        (
            "test.dat",
            "1 2 3\n4 5",
            "a line of x values and then a line of as many y values, but it holds 3 and 2",
        ),
        ("test.dat", "1 2 3 4\n5 6 7 8\n1 2 3 4", "a line of x values"),
    ],
)
def test_a_wrong_file_is_named_with_what_it_should_hold(tmp_path, name, content, message):
    with pytest.raises(DataError, match=f"{name} must .*{message}"):
        read(tmp_path, name, content)


def test_a_folder_without_the_files(tmp_path):
    with pytest.raises(UsageError, match=r"folder with par\.dat or tp\.dat"):
        read_parameter_files(tmp_path, ["par.dat", "tp.dat"])


@pytest.mark.parametrize("lab", [Classify, Chain])
def test_starters_hold_the_defaults_and_replace_nothing(tmp_path, lab):
    assert all(write_starter(tmp_path / name) for name in lab.files)
    files = read_parameter_files(tmp_path, lab.files)
    assert lab(**{name: value for values in files.values() for name, value in values.items()}) == lab()
    (edited := tmp_path / lab.files[0]).write_text("mine", encoding="utf-8")
    assert not write_starter(edited)
    assert edited.read_text(encoding="utf-8") == "mine"


def test_the_defaults_are_the_texts(tmp_path):
    texts = {"par.dat": "5 10 0.5 8", "tp.dat": "20 500 0.1", "p_task4.dat": "50 500 1 10"}
    for name, numbers in texts.items():
        write_starter(tmp_path / name)
        assert (tmp_path / name).read_text(encoding="utf-8").splitlines()[1].split() == numbers.split()
