"""Export every network's ONNX graph to `vecraga/graphs/`: `python -m training.graphs`.

Run it after changing a network's torch code. New weights need no new graph.
"""

from vecraga.raga import pitch, svara_model
from vecraga.raga.embedding import shipped_embedder
from vecraga.raga.tonic import shipped_tonic_model
from vecraga.runtime.networks import Network
from vecraga.voice import model as voice


def shipped_networks() -> list[Network]:
    tonic, raga = shipped_tonic_model(), shipped_embedder()
    melodic = [tonic.melody, tonic.drone, raga.melodies, raga.scales, *svara_model.shipped_svara_model()]
    return [*pitch.NETWORKS, *voice.SHIPPED.networks, voice.EARLIER.chunk_network, *melodic]


def main() -> None:
    for network in shipped_networks():
        network.architecture.graph_path.write_bytes(network.architecture.export())


if __name__ == "__main__":
    main()
