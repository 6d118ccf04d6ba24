"""The choice of export format, from the name of the output."""

from pathlib import Path

from etabli.core.errors import EtabliError
from etabli.core.extras import require_extra
from etabli.prediction.export.folder import export_folder
from etabli.prediction.loaded_model import LoadedModel
from etabli.prediction.predictor import Predictor
from etabli.prediction.staleness import has_edited_code


def export_model(predictor: LoadedModel, output: Path) -> str:
    """Export the model as ONNX if `output` ends in .onnx, or else as a folder.

    Return the message to show to the user.
    """
    stored = predictor.stored
    if output.suffix.lower() == ".onnx":
        stored.plan.require("onnx")
        assert isinstance(predictor, Predictor)
        require_extra("onnx", "ONNX", "onnx", "onnxruntime")
        from etabli.prediction.export.onnx_file import export_onnx

        return f"{output.name} holds {stored.title}. {export_onnx(predictor, output)}"
    is_earlier = not stored.is_sealed and any(package.code for package in stored.packages)
    if is_earlier and has_edited_code(stored.study):
        raise EtabliError("custom/ changed since the model was trained. Run `etabli run` first.")
    export_folder(predictor, output)
    usage = (
        f"`python predict.py {predictor.command}`"
        if predictor.command
        else "`from predict import model`"
    )
    message = (
        f"{output.name} holds {stored.title}. In it, `pip install -r requirements.txt`, "
        f"then {usage}."
    )
    server = "`python serve.py` serves it." if stored.plan.supports("serve") else None
    return " ".join(filter(None, [message, server, stored.rows_note]))
