"""Overviews of the tasks that have no target to predict, and so no baseline to beat."""

from etabli.core.errors import counted
from etabli.core.results import Results
from etabli.report.overviews.wording import (
    WORTH_USING,
    Overview,
    choose_words,
    describe_inputs,
    describe_test,
    format_per_100,
)

CHANCE_AUC = 0.5
LOW_RECALL = 0.5
NOTABLE_MEMBERSHIP_AUC = 0.6


def describe_anomalies(results: Results) -> Overview:
    """Return the overview of an anomaly study, judged by the known anomalies if there are any."""
    best = results.models[results.best]
    test, flagged = best["test"], format_per_100(best["test"]["flagged_share"])
    lead = f"The detector flags {flagged} of 100 new rows as unusual."
    context = (
        f"This study flags unusual rows, judging by {describe_inputs(results)}. "
        f"{describe_test(results)}"
    )
    if test.get("recall") is None or test.get("roc_auc") is None:
        worry = (
            "Unusual does not mean wrong, and no known anomalies could test the flags. Look at "
            "some flagged rows before you act on them."
        )
        return Overview("Check by hand: the flags could not be tested", lead, context, [worry])
    lead += (
        f" Of 100 known anomalies it finds {format_per_100(test['recall'])}, where flagging as "
        f"many rows at random would find {flagged}."
    )
    interval = best.get("interval", {}).get("roc_auc")
    if interval and interval[0] > CHANCE_AUC and test["recall"] > test["flagged_share"]:
        verdict = f"{WORTH_USING}: the detector clearly beats flagging at random"
    else:
        verdict = "Not proven: the detector is not clearly better than flagging at random"
    worries = []
    if test["recall"] < LOW_RECALL:
        worries.append(f"It misses {format_per_100(1 - test['recall'])} of 100 known anomalies.")
    if test["flagged_share"] and test["precision"] < 1:
        worries.append(f"Of 100 flags, {format_per_100(1 - test['precision'])} are false alarms.")
    return Overview(verdict, lead, context, worries)


def describe_clustering(results: Results) -> Overview:
    """Return the overview of a clustering study: how many groups, and how far apart they are."""
    best = results.models[results.best]
    silhouette = best["test"].get("silhouette")
    verdicts = {
        0.5: f"{WORTH_USING}: the rows fall into distinct groups",
        0.25: "Use with care: the groups overlap",
        -1: "Not proven: the rows form no clear groups",
    }
    separations = {
        0.5: " A typical row is much nearer to its own group than to the next.",
        0.25: " A typical row is somewhat nearer to its own group than to the next.",
        -1: " A typical row is almost as near to the next group as to its own.",
    }
    lead = (
        f"The best model sorts the rows into {counted(best['n_clusters'], 'group')} of similar "
        f"rows.{choose_words(silhouette, separations)}"
    )
    context = (
        f"This study looks for groups (clusters), judging by {describe_inputs(results)}. "
        f"{describe_test(results)}"
    )
    worry = (
        "Any data can be cut into groups, and other columns would give other groups. Check that "
        "these mean something to you."
    )
    verdict = choose_words(silhouette, verdicts) or "Not proven: the groups could not be tested"
    return Overview(verdict, lead, context, [worry])


def describe_reduction(results: Results) -> Overview:
    """Return the overview of a reduction study: whether neighbours on its map are truly alike."""
    best = results.models[results.best]
    trustworthiness = best["test"].get("trustworthiness")
    verdicts = {
        0.85: f"{WORTH_USING}: the map keeps similar rows together",
        0.7: "Use with care: the map mixes up some rows",
        0: "Not worth using: the map puts unlike rows together",
    }
    frequencies = {0.95: "nearly always", 0.85: "mostly", 0.7: "often", 0: "too seldom"}
    numbers = counted(best["n_components"], "number") if "n_components" in best else "a few numbers"
    lead = f"The best model sums up each row in {numbers}, which place it on a map."
    if often := choose_words(trustworthiness, frequencies):
        lead += f" Rows that lie together on the map are {often} alike in the data too."
    context = f"This study compresses {describe_inputs(results)}. {describe_test(results)}"
    worry = "A summary loses detail. Do not read much into long distances on the map."
    verdict = choose_words(trustworthiness, verdicts) or "Not proven: the map could not be tested"
    return Overview(verdict, lead, context, [worry])


def describe_rules(results: Results) -> Overview:
    """Return the overview of a study of association rules: how many, and how many hold again."""
    test = results.models[results.best]["test"]
    count, holding_share = int(test["rule_count"]), test.get("holding_share")
    verdicts = {
        0.8: f"{WORTH_USING}: the rules hold in new baskets",
        0.5: "Use with care: only some rules hold in new baskets",
        0: "Not worth using: most rules fail in new baskets",
    }
    lead = (
        f'The study finds {counted(count, "rule")} of the form "a basket with these items tends '
        'to have that one too".'
    )
    if holding_share is not None:
        lead += (
            f" Of those that could be checked on new baskets, {format_per_100(holding_share)}% "
            "hold there too."
        )
    baskets = counted(results.board["rows"]["train"], "basket")
    context = f"This study looks in {baskets} for items that go together."
    if not count:
        return Overview("Nothing to use: no rule was found", lead, context)
    worry = "A rule shows that items go together, not that one causes the other."
    verdict = choose_words(holding_share, verdicts) or "Not proven: the rules could not be tested"
    return Overview(verdict, lead, context, [worry])


def describe_generation(results: Results) -> Overview:
    """Return the overview of a generation study: whether its rows pass for real, or are copies."""
    test = results.models[results.best]["test"]
    detection = test["detection_auc"]
    verdicts = {
        0.9: "Not worth using: the made-up rows are easy to tell from real ones",
        0.6: "Use with care: the made-up rows differ from real ones",
        0: f"{WORTH_USING}: the made-up rows pass for real ones",
    }
    lead = f"Of 100 made-up rows, {format_per_100(test['copied_share'])} are copies of a real row."
    if detection is not None:
        lead = (
            "Shown a real row and a made-up one, a program picks out the made-up one "
            f"{format_per_100(detection)} times in 100. If they were alike, it would get 50. {lead}"
        )
    context = (
        f"This study makes up new rows like the {results.board['rows']['train']:,} that it "
        "learned from."
    )
    worries = ["Made-up rows are not anonymous by themselves: they can reveal the real ones."]
    if (test.get("membership_auc") or 0) >= NOTABLE_MEMBERSHIP_AUC:
        worries.append("Here they give away, better than chance, which rows were learned from.")
    verdict = choose_words(detection, verdicts) or "Not proven: the rows could not be tested"
    if test["copied_share"] >= 0.5:
        verdict = "Use with care: most made-up rows are copies of real ones"
    return Overview(verdict, lead, context, worries)
