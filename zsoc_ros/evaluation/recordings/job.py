"""The whole evaluation, as the command line and the evaluation node run it."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext
from functools import partial

from zsoc_ros.core.errors import ZsocError, did_you_mean
from zsoc_ros.core.labels import plain
from zsoc_ros.core.targets import MAX_TARGETS, AnyRequest, TargetRequest
from zsoc_ros.evaluation.recordings.observing import CachingObserver
from zsoc_ros.evaluation.recordings.on_workers import score_on_workers
from zsoc_ros.evaluation.recordings.options import Options
from zsoc_ros.evaluation.recordings.planning import Clip, Plan, make_plan
from zsoc_ros.evaluation.recordings.report import Report, why_min_score_is_idle
from zsoc_ros.evaluation.recordings.scoring import ClipScore, ClipScorer, score_clip
from zsoc_ros.settings import Settings, without_targets
from zsoc_ros.sources.recordings import Selection
from zsoc_ros.support.progress import progress
from zsoc_ros.workers.pool import Pool, open_pool

FAILED_CHECK = 1

log = logging.getLogger(__name__)


def run_evaluation(options: Options, settings: Settings, requests: Sequence[AnyRequest]) -> Report:
    """The targets are `requests`, and not those of `settings`; with none, the truth's labels."""
    plan = make_plan(options)
    with ExitStack() as stack:
        for clip in plan.clips:
            if clip.recording:
                stack.callback(clip.recording.close)
        requests = _checked_requests(requests, plan, options)
        if options.out:
            # Imported only here, since plotting takes a second to load.
            from zsoc_ros.evaluation.recordings.report_files import check_folder, write_report

            check_folder(options.out)
        workers, count = options.workers, len(plan.clips)
        with open_pool(workers, settings, count) if workers else nullcontext() as pool:
            report = _score(options, settings, requests, plan, pool)
        if options.out:
            write_report(report, options.out)
            log.info("The report is %s", options.out / "report.html")
    return report


def exit_status(report: Report) -> int:
    """Call it once the report is out. A skipped source must not pass for a clean run."""
    if report.failure:
        log.error("%s", report.failure)
    if skipped := report.plan.skipped:
        raise ZsocError(
            f"{len(skipped)} of {report.plan.source_count} sources were skipped, as said above; "
            "the report covers the rest"
        )
    return FAILED_CHECK if report.failure else 0


def _truth_labels(plan: Plan) -> dict[str, str]:
    """Return each label as it is first spelt, by its plain form."""
    labels: dict[str, str] = {}
    for label in (label for clip in plan.clips for label in clip.labels):
        labels.setdefault(plain(label), label)
    return labels


def _checked_requests(
    requests: Sequence[AnyRequest], plan: Plan, options: Options
) -> Sequence[AnyRequest]:
    labels = _truth_labels(plan)
    if options.false_per_minute and requests and not labels:
        return requests
    if not options.truth:
        raise ZsocError("with no truth, name what is absent: a target, examples or a targets file")
    if not labels:
        raise ZsocError(f"the truth {options.truth} has no object in these sources")
    if not requests and len(labels) > MAX_TARGETS:
        raise ZsocError(f"the truth has {len(labels)} labels; choose at most {MAX_TARGETS} targets")
    strangers = [each.label for each in requests if plain(each.label) not in labels]
    hints = [did_you_mean(plain(label), labels) for label in strangers]
    if requests and len(strangers) == len(requests) and not options.false_per_minute:
        hint = hints[0] or f"; it has {', '.join(sorted(labels)[:20])}"
        raise ZsocError(f"the truth {options.truth} has no '{strangers[0]}'{hint}")
    for label, hint in zip(strangers, hints, strict=True):
        plan.note(f"the truth has no '{label}', so every find of it is false{hint}")
    return requests or [TargetRequest.checked(labels[name]) for name in sorted(labels)]


def _score(
    options: Options,
    settings: Settings,
    requests: Sequence[AnyRequest],
    plan: Plan,
    pool: Pool | None,
) -> Report:
    observer = CachingObserver(without_targets(settings))
    has_labels = any(isinstance(request, TargetRequest) for request in requests)
    if options.false_per_minute and has_labels and not observer.finder.is_guarded:
        raise ZsocError(f"false_per_minute needs the guard: {why_min_score_is_idle(settings)}")
    for request in progress(requests, "Setting the targets"):
        if (target := observer.finder.apply(request, add=True)).room:
            raise ZsocError(
                f"an evaluation has no positions; leave the room out of '{target.label}'"
            )
    scorer = ClipScorer(observer.finder)
    score_all = partial(score_on_workers, pool) if pool else _score_here
    scores = score_all(observer, options.selection, plan.clips)
    for clip, score in zip(plan.clips, scores, strict=True):
        scorer.add(clip, score)
        if score.error:
            plan.skip(score.error)
    # Beside frames that needed the networks, the texts are cheap.
    labels = list(_truth_labels(plan).values())
    if labels and scorer.reused_count < len(scorer.times_s):
        observer.keep_texts(labels[:MAX_TARGETS])
    if not scorer.spans:
        raise ZsocError("every source was skipped, as said above")
    # A budget needs no truth, but a check of F1 that cannot fail must not pass.
    needs_truth = options.fail_under or not options.false_per_minute
    if needs_truth and not any(any(metrics.true_counts) for metrics in scorer.per_target):
        raise ZsocError(
            f"the truth {options.truth} has no target in any of the {len(scorer.times_s)} frames "
            "that were looked at; check its times, and the choice of frames"
        )
    return Report(options, settings, plan, scorer)


def _score_here(
    observer: CachingObserver, selection: Selection, clips: Sequence[Clip]
) -> Iterator[ClipScore]:
    has_own_bars = any(clip.recording for clip in clips)
    for clip in clips if has_own_bars else progress(clips, "Pictures"):
        yield score_clip(observer, selection, clip)
        if clip.recording and len(clips) > 1:
            clip.recording.close()
