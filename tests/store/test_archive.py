import random
import zipfile

import onnx
import pytest

from tests.store.company import scores, train
from ueba.errors import InputError, ModelError
from ueba.model import archive
from ueba.model.archive import export_model, import_model
from ueba.store.base import Store
from ueba.store.documents import seal
from ueba.store.memory import MemoryBackend

GRAPH = "forest/everyone.onnx"


@pytest.fixture(scope="module")
def source():
    store = Store(MemoryBackend())
    train(store)
    return store


@pytest.fixture
def path(source, tmp_path):
    export_model(source.open("m"), tmp_path / "model.zip")
    return tmp_path / "model.zip"


@pytest.fixture
def refused(source, path):
    """Checks that importing `path` fails with these words, and that the good version keeps scoring."""
    before = source.backend.values("models/"), scores(source)

    def check(words):
        with pytest.raises(ModelError, match=rf"archive model.zip is refused.*{words}.*; export"):
            import_model(source, path)
        assert (source.backend.values("models/"), scores(source)) == before

    return check


def export_changed(source, path, files=(), info=None):
    """The checksums are right, so only what the files say can give them away."""
    good = source.open("m")
    changed = {**{name: good.read(name) for name in good.names}, **dict(files)}
    export_model(Store(MemoryBackend()).publish("m", changed, good.info if info is None else info), path)


def graph_of(source):
    return onnx.load_model_from_string(source.open("m").read(GRAPH))


def test_a_model_scores_the_same_in_any_store(source, path, store):
    assert import_model(store, path).model == "m"
    assert scores(store) == scores(source)
    assert import_model(store, path, "other").model == "other"


def test_operator_set_99(source, path, refused):
    graph = graph_of(source)
    graph.opset_import[0].version = 99
    export_changed(source, path, {GRAPH: graph.SerializeToString()})
    refused(f"{GRAPH}.*operator set 99")


def test_a_graph_cut_in_half(source, path, refused):
    whole = source.open("m").read(GRAPH)
    export_changed(source, path, {GRAPH: whole[: len(whole) // 2]})
    refused(f"{GRAPH} is cut short")


@pytest.mark.parametrize("nested", [False, True])
def test_a_graph_that_refers_to_an_outside_file(source, path, refused, nested):
    graph = graph_of(source)
    tensor = onnx.TensorProto(name="outside", data_type=onnx.TensorProto.UINT8, dims=[4], data_location=1)
    tensor.external_data.add(key="location", value=path.name)
    holder = graph.graph.node[0].attribute.add(name="body").g if nested else graph.graph
    holder.initializer.append(tensor)
    export_changed(source, path, {GRAPH: graph.SerializeToString()})
    refused("refers to a file outside")


@pytest.mark.parametrize("change", [{"files": {"priors": b"junk"}}, {"info": {"model_format": 1}}, {"info": {}}])
def test_parts_that_make_no_model(source, path, refused, change):
    export_changed(source, path, **change)
    refused("")


@pytest.mark.parametrize("name", ["../x", "files/../../x", "/x", "files\\..\\x", "C:x"])
def test_a_path_that_leads_outside(path, refused, name):
    with zipfile.ZipFile(path, "a") as zipped:
        zipped.writestr(name, "x")
    refused("leads outside")


def test_an_archive_cut_in_half(path, refused):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    refused("cut short")


@pytest.mark.parametrize(
    ("manifest", "words"),
    [
        ({"model": "m", "info": {}, "files": {"a": "0"}}, "checksum"),
        ({"model": 1}, "not a model"),
        ({"format": 9}, "9"),
    ],
)
def test_a_manifest_that_does_not_fit(path, refused, manifest, words):
    with zipfile.ZipFile(path, "w") as zipped:
        zipped.writestr("manifest.json", seal(manifest, "manifest"))
        zipped.writestr("files/a", "altered")
    refused(words)


def test_size_is_refused_before_unpacking(path, refused):
    with zipfile.ZipFile(path, "a") as zipped:
        zipped.writestr("files/large", "x")
        zipped.getinfo("files/large").file_size = archive.MAX_BYTES
    refused("more than 20,000 files or 2 GB")


def test_a_changed_byte_is_refused_or_harmless(path):
    whole, choose = path.read_bytes(), random.Random(0)
    store = Store(MemoryBackend())
    good = import_model(store, path)
    for _ in range(60):
        place = len(whole) - choose.randrange(1, 700)  # The ZIP's directory, which no checksum covers.
        path.write_bytes(whole[:place] + choose.randbytes(1) + whole[place + 1 :])
        try:
            bundle = import_model(store, path)
        except ModelError:
            continue
        assert list(map(bundle.checksum, bundle.names)) == list(map(good.checksum, good.names))


def test_a_missing_archive(source, tmp_path):
    with pytest.raises(InputError, match=r"absent\.zip"):
        import_model(source, tmp_path / "absent.zip")
