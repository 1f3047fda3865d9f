"""Export every network's ONNX graph to `vecraga/graphs/`: `python -m training.graphs`.

Run it after changing a network's torch code. New weights need no new graph.
"""

from vecraga.networks.runtime import Network
from vecraga.raga import extractor, pitch, tonic_model
from vecraga.voice import hearing


def shipped_networks() -> list[Network]:
    tonic, raga = tonic_model.shipped_tonic_model(), extractor.shipped_extractor()
    return [*pitch.NETWORKS, *hearing.NETWORKS, tonic.melody, tonic.drone, raga.melodies, raga.scales]


def main() -> None:
    from vecraga.networks.in_torch import export_graph

    for network in shipped_networks():
        network.architecture.graph_path.write_bytes(export_graph(network.architecture))


if __name__ == "__main__":
    main()
