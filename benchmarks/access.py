"""Views against the official accessors, on the graph."""

import reflectfb as fb

from . import official, workloads
from .report import duration, table, versus
from .timing import call, race


def walk_ours(graph):
    total = 0
    for layer in graph.layers:
        total += len(layer.name)
        for node in layer.nodes:
            total += node.id + len(node.name) + node.weight + node.active
            for edge in node.edges:
                total += edge
    return total


def walk_official(graph):
    total = 0
    for i in range(graph.LayersLength()):
        layer = graph.Layers(i)
        total += len(layer.Name())
        for j in range(layer.NodesLength()):
            node = layer.Nodes(j)
            total += node.Id() + len(node.Name()) + node.Weight() + node.Active()
            for k in range(node.EdgesLength()):
                total += node.Edges(k)
    return total


def measure(rounds):
    """For each task, our seconds and the official ones."""
    cls, buffer = workloads.Graph, fb.encode(workloads.graph())
    open_official = official.python_module(cls).Graph.GetRootAs
    tasks = {
        "open, and read one deep field": (
            lambda: fb.view(cls, buffer).layers[30].nodes[70].weight,
            lambda: open_official(buffer).Layers(30).Nodes(70).Weight(),
        ),
        "walk every field": (
            lambda: walk_ours(fb.view(cls, buffer)),
            lambda: walk_official(open_official(buffer)),
        ),
    }
    for name, (ours, theirs) in tasks.items():
        assert ours() == theirs()
        yield (
            name,
            *race(
                {"ours": call("f()", f=ours), "official": call("f()", f=theirs)}, rounds
            ).values(),
        )


def run(options):
    rows = [
        (n, duration(ours), versus(theirs, ours)) for n, ours, theirs in measure(options.rounds)
    ]
    table("Views", ("", "reflectfb", "official accessors"), rows)
