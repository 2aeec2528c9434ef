"""The robot's report: the paper's figures 3 and 4, the greedy trial, and one search."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from felice.reports.page import Section, embed_figure, embed_file, settings_section, write_page
from felice.runs.folder import RunFolder

MOVIE_FILE = "trial.webp"
SEARCH_FILE = "search.png"


def write_report(folder: RunFolder, summary: Mapping[str, Any]) -> None:
    rows = folder.metrics()
    chain = zip(summary["greedy_actions"], summary["greedy_words"], summary["greedy_rewards"], strict=True)
    sections = [
        Section(
            "What she learned",
            f"The median of {len(summary['greedy_returns'])} greedy trials played after learning. "
            "Left: the room. Right: what she sees, with the centre of her gaze.",
            embed_file(movie) if (movie := folder.path / MOVIE_FILE).exists() else "",
            [("Action", "In words", "Reward"), *((n, words, f"{reward:+g}") for n, words, reward in chain)],
        ),
        Section(
            "Actions in each trial",
            "Figure 3 of Gussev et al. The validator intercepts invalid actions.",
            embed_figure(actions_figure(rows)),
        ),
        Section("Reward in each trial", "Figure 4 of Gussev et al.", embed_figure(rewards_figure(rows))),
    ]
    if (folder.path / SEARCH_FILE).exists():
        text = "The areas of the attention model while she searches from the box."
        sections.append(Section("One search", text, embed_file(folder.path / SEARCH_FILE)))
    facts = {
        "Greedy return": f"{summary['greedy_return']:g}",
        "Collected": ", ".join(summary["greedy_collected"]) or "nothing",
        "Trials": f"{summary['trials']:,}",
        "Actions": f"{summary['actions']:,}",
        "Invalid": f"{summary['invalid_actions']:,}",
        "Searches": f"{summary['searches']:,}",
    }
    if summary["searches"] and summary["correct_searches"] is not None:
        facts["On target"] = f"{summary['correct_searches'] / summary['searches']:.1%}"
    sections.append(settings_section(folder.path / "config.yaml"))
    write_page(folder.report_path, f"Felice: {folder.path.resolve().name}", facts, sections)


def actions_figure(rows: Sequence[Mapping[str, float]]) -> Figure:
    return _panels(
        {"actions": {"all": _column(rows, "actions"), "invalid": _column(rows, "invalid_actions")}}
    )


def rewards_figure(rows: Sequence[Mapping[str, float]]) -> Figure:
    total = _column(rows, "reward")
    mean = np.divide(total, _column(rows, "actions")).tolist()
    return _panels({"total reward": {"": total}, "mean reward per action": {"": mean}})


def _column(rows: Sequence[Mapping[str, float]], name: str) -> list[float]:
    return [row[name] for row in rows]


def _panels(panels: Mapping[str, Mapping[str, Sequence[float]]]) -> Figure:
    figure = Figure((8.8, 3), layout="constrained")
    for position, (label, curves) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(1, len(panels), position, xlabel="trial", ylabel=label)
        for name, values in curves.items():
            axes.plot(range(1, len(values) + 1), values, ".-", label=name, linewidth=1, markersize=2)
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        axes.grid(alpha=0.3)
        if len(curves) > 1:
            axes.legend()
    return figure
