from wakeloom.dataset.loader import Shards
from wakeloom.files import write_bytes
from wakeloom.model.training import train
from wakeloom.project import Project
from wakeloom.tables import write_table


def run(project: Project) -> None:
    params, folder = project.params.train, project.data / "train"
    model, losses = train(
        Shards(project.dataset, "train"), project.mixer() if params.data == "online" else None, params
    )
    write_bytes(folder / "network.onnx", model)
    write_table(folder / "loss.csv", ["step", "loss"], losses)
    print(f"Trained on {params.hours:g} h of clips; the model takes {len(model) / 1000:.0f} kB.")
