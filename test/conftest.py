import logging
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings
from support import isolation, weights

isolation.isolate()

hypothesis_settings.register_profile(
    "seeded", derandomize=True, max_examples=100, deadline=None, database=None
)
hypothesis_settings.load_profile("seeded")

ROS_TESTS = Path(__file__).parent / "ros"


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="Leave out what needs weights or ROS.")


def pytest_ignore_collect(collection_path, config):
    return (config.getoption("quick") and collection_path == ROS_TESTS) or None


def pytest_collection_modifyitems(config, items):
    def is_quick(item):
        marks = {mark.name for mark in item.iter_markers()}
        has_weights = any(name.startswith(("real_", "yolo_weights")) for name in item.fixturenames)
        return not (has_weights or marks & {"needs_weights", "needs_ros"})

    if config.getoption("quick"):
        config.hook.pytest_deselected(items=[item for item in items if not is_quick(item)])
        items[:] = filter(is_quick, items)


@pytest.fixture(scope="session", autouse=True)
def _own_folders(tmp_path_factory):
    """Keep the user's own calibrations and caches out of the tests, and the tests out of them."""
    from huggingface_hub.constants import HF_HUB_CACHE

    home = tmp_path_factory.mktemp("home")
    os.environ.update(
        HF_HUB_CACHE=HF_HUB_CACHE,
        XDG_CACHE_HOME=str(home / "cache"),
        XDG_DATA_HOME=str(home / "data"),
        XDG_CONFIG_HOME=str(home / "config"),
        YOLO_CONFIG_DIR=str(home),
        ROS_LOG_DIR=str(home / "log"),
    )
    # The real networks are converted once, for every test and for later runs.
    converted = weights.FOLDER / "openvino"
    converted.mkdir(parents=True, exist_ok=True)
    for folder in (home / "cache/zsoc_ros", home / "data/zsoc_ros/models"):
        folder.mkdir(parents=True)
        (folder / "openvino").symlink_to(converted)


@pytest.fixture(scope="session", autouse=True)
def _fake_lexicons(_own_folders):
    """Prepared once, or each test with a cache of its own would embed 10,000 nouns."""
    from support.class_folders import PaintEncoder
    from support.fakes import ColourEncoder

    from zsoc_ros.targets import lexicon

    words = [word.text for word in lexicon.wordnet().words]
    vectors = lexicon.embed_words(ColourEncoder(), words)
    folder = Path(os.environ["XDG_DATA_HOME"]) / "zsoc_ros/models/lexicon"
    for encoder in (ColourEncoder(), PaintEncoder()):
        lexicon.save_vectors(folder / lexicon.vectors_name(encoder, words), vectors)


@pytest.fixture(autouse=True)
def _plain_logging():
    """The command and the nodes set up the package's logging for the whole process."""
    logger = logging.getLogger("zsoc_ros")
    logger.handlers, logger.propagate = [], True
    logger.setLevel(logging.NOTSET)


@pytest.fixture(autouse=True)
def _no_saved_negatives(_own_folders):
    """One test's fake LLM must not answer for the next."""
    shutil.rmtree(Path(os.environ["XDG_CACHE_HOME"]) / "zsoc_ros/negatives", ignore_errors=True)


@pytest.fixture(scope="session")
def yolo_weights():
    return weights.yolo("yolo26n.pt")


@pytest.fixture(scope="session")
def real_settings(yolo_weights):
    from zsoc_ros import Settings

    return Settings(detector=str(yolo_weights), device="cpu")


@pytest.fixture(scope="session")
def real_encoder(real_settings):
    from zsoc_ros.models.encoders.encoder import load_encoder

    return load_encoder(real_settings)


@pytest.fixture(scope="session")
def real_detector(real_settings):
    from zsoc_ros.models.detectors.detector import load_detector

    return load_detector(real_settings)


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"needs the reference data in {folder}")
    return folder


@pytest.fixture
def zsoc(capsys):
    """Run the command in this process. Returns its status, standard output and standard error."""
    import signal

    from zsoc_ros.cli.main import main

    def run(*arguments):
        status = main([str(argument) for argument in arguments])
        return (status, *capsys.readouterr())

    on_terminate = signal.getsignal(signal.SIGTERM)
    yield run
    signal.signal(signal.SIGTERM, on_terminate)
