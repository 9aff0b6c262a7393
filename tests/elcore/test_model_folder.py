import shutil
from pathlib import Path

import pytest

import elcore
from elcore.errors import InputError

RELEASED = Path(__file__).parents[1] / "stored/version-1/nl/model"
DAMAGES = {
    "removed": Path.unlink,
    "emptied": lambda path: path.write_bytes(b""),
    "cut short": lambda path: path.write_bytes(path.read_bytes()[:-9]),
    "one bit changed": lambda path: path.write_bytes(bytes([(old := path.read_bytes())[0] ^ 1]) + old[1:]),
}


@pytest.fixture(params=["released", "current"])
def folder(request, tmp_path):
    if request.param == "released":
        return shutil.copytree(RELEASED, tmp_path / "model")
    (tmp_path / "model").mkdir()
    elcore.load(RELEASED).save(tmp_path / "model")
    return tmp_path / "model"


@pytest.mark.parametrize("damage", DAMAGES)
def test_damage_to_any_file_is_reported(folder, tmp_path, damage):
    files = [path.relative_to(folder) for path in folder.rglob("[!_]*.*")]
    assert len(files) > 10
    for number, file in enumerate(files):
        copy = shutil.copytree(folder, tmp_path / str(number))
        DAMAGES[damage](copy / file)
        with pytest.raises(InputError, match=r"damaged|missing|not a model folder"):
            elcore.load(copy)


def test_a_model_without_its_linker_has_no_id(folder):
    shutil.rmtree(folder / "linker")
    with pytest.raises(InputError, match="missing"):
        elcore.model_id(folder)


def test_notes_and_checksums_beside_a_model_change_nothing(folder):
    before = elcore.model_id(folder)
    (folder / "README.md").write_text("Trained for the Ghent desk.")
    (folder / "tagger/.tagger.json.crc").write_bytes(b"crc")
    assert elcore.load(folder).id == before
