benchmark:
  requires: DATASET
  settings: [--alpha, --cache-dir, --cache-max-mb, --calibration, --device, --fixed-threshold, --llm-model,
    --llm-timeout-s, --llm-url, --min-score, --model, --model-dir, --negative-count, --no-offline,
    --offline, --runtime, --template, --threads]
  takes:
    --ablations: []
    --common-names: [one value]
    --config: [one value]
    --json: []
    --method: [repeats, one value]
    --negative-source: [one value]
    --out: [one value]
    --positive-rate: [one value]
    --sampling: [one value]
    --scenario: [repeats, one value]
    --seed: [one value]
    --seeds: [one value]
    --shots: [one value]
    --sweep: [repeats, one value]
    --tasks: [one value]
    --unseen: [repeats, one value]
    DATASET: [one value, several values]
calibrate:
  requires: DATASET
  settings: [--cache-dir, --cache-max-mb, --detector, --device, --guard, --model, --model-dir, --no-guard,
    --no-offline, --offline, --runtime, --template, --threads]
  takes:
    --config: [one value]
    --every: [one value]
    --json: []
    --out: [one value]
    --scenes: [one value]
    --seed: [one value]
    --tasks: [one value]
    --thresholds: []
    --truth: [one value]
    DATASET: [one value, several values]
demo:
  requires: ''
  settings: [--alpha, --cache-dir, --cache-max-mb, --calibration, --crop-budget, --depth-scale, --detector,
    --detector-confidence, --device, --faint-boxes, --fixed-threshold, --guard, --llm-model, --llm-timeout-s,
    --llm-url, --max-boxes, --min-score, --model, --model-dir, --negative-count, --negative-source,
    --no-guard, --no-offline, --no-rectified, --no-track, --no-use-detector-class, --no-whole-frame,
    --offline, --rectified, --rule, --runtime, --sync-tolerance-s, --target-frame, --template, --threads,
    --track, --use-detector-class, --whole-frame]
  takes:
    --config: [one value]
    --out: [one value]
doctor:
  requires: ''
  settings: [--alpha, --cache-dir, --cache-max-mb, --calibration, --crop-budget, --depth-scale, --detector,
    --detector-confidence, --device, --faint-boxes, --fixed-threshold, --guard, --llm-model, --llm-timeout-s,
    --llm-url, --max-boxes, --max-rate-hz, --min-score, --model, --model-dir, --negative-count, --negative-source,
    --negatives, --no-guard, --no-offline, --no-rectified, --no-track, --no-use-detector-class, --no-whole-frame,
    --offline, --rectified, --rule, --runtime, --sync-tolerance-s, --target, --target-frame, --targets-file,
    --template, --threads, --track, --use-detector-class, --whole-frame]
  takes:
    --config: [one value]
    --topic: [one value]
evaluate:
  requires: SOURCE
  settings: [--alpha, --cache-dir, --cache-max-mb, --calibration, --crop-budget, --depth-scale, --detector,
    --detector-confidence, --device, --faint-boxes, --fixed-threshold, --guard, --llm-model, --llm-timeout-s,
    --llm-url, --max-boxes, --max-rate-hz, --min-score, --model, --model-dir, --negative-count, --negative-source,
    --negatives, --no-guard, --no-offline, --no-rectified, --no-track, --no-use-detector-class, --no-whole-frame,
    --offline, --rectified, --rule, --runtime, --sync-tolerance-s, --target-frame, --targets-file,
    --template, --threads, --track, --use-detector-class, --whole-frame]
  takes:
    --config: [one value]
    --distance: [one value]
    --end: [one value]
    --every: [one value]
    --example: [repeats, one value, several values]
    --fail-under: [one value]
    --false-per-minute: [one value]
    --json: []
    --name: [one value]
    --out: [one value]
    --start: [one value]
    --target: [repeats, one value]
    --topic: [one value]
    --truth: [one value]
    SOURCE: [one value, several values]
find:
  requires: SOURCE
  settings: [--alpha, --cache-dir, --cache-max-mb, --calibration, --crop-budget, --depth-scale, --detector,
    --detector-confidence, --device, --faint-boxes, --fixed-threshold, --guard, --llm-model, --llm-timeout-s,
    --llm-url, --max-boxes, --max-rate-hz, --min-score, --model, --model-dir, --negative-count, --negative-source,
    --negatives, --no-guard, --no-offline, --no-rectified, --no-track, --no-use-detector-class, --no-whole-frame,
    --offline, --rectified, --rule, --runtime, --sync-tolerance-s, --target-frame, --targets-file,
    --template, --threads, --track, --use-detector-class, --whole-frame]
  takes:
    --config: [one value]
    --depth-topic: [one value]
    --distance: [one value]
    --end: [one value]
    --every: [one value]
    --example: [repeats, one value, several values]
    --info-topic: [one value]
    --json: []
    --name: [one value]
    --out: [one value]
    --overwrite: []
    --start: [one value]
    --target: [repeats, one value]
    --topic: [one value]
    SOURCE: [one value, several values]
negatives:
  requires: LABEL
  settings: [--alpha, --cache-dir, --cache-max-mb, --calibration, --crop-budget, --depth-scale, --detector,
    --detector-confidence, --device, --faint-boxes, --fixed-threshold, --guard, --llm-model, --llm-timeout-s,
    --llm-url, --max-boxes, --max-rate-hz, --min-score, --model, --model-dir, --negative-count, --negative-source,
    --no-guard, --no-offline, --no-rectified, --no-track, --no-use-detector-class, --no-whole-frame,
    --offline, --rectified, --rule, --runtime, --sync-tolerance-s, --target-frame, --template, --threads,
    --track, --use-detector-class, --whole-frame]
  takes:
    --config: [one value]
    --json: []
    LABEL: [one value]
prepare:
  requires: ''
  settings: [--alpha, --calibration, --crop-budget, --depth-scale, --detector, --detector-confidence,
    --device, --faint-boxes, --fixed-threshold, --guard, --llm-model, --llm-timeout-s, --llm-url,
    --max-boxes, --max-rate-hz, --min-score, --model, --model-dir, --negative-count, --negative-source,
    --negatives, --no-guard, --no-offline, --no-rectified, --no-track, --no-use-detector-class, --no-whole-frame,
    --offline, --rectified, --rule, --runtime, --sync-tolerance-s, --target, --target-frame, --targets-file,
    --template, --threads, --track, --use-detector-class, --whole-frame]
  takes:
    --config: [one value]
    --download-only: []
speed:
  requires: SOURCE
  settings: [--alpha, --cache-dir, --cache-max-mb, --calibration, --crop-budget, --depth-scale, --detector,
    --detector-confidence, --device, --faint-boxes, --fixed-threshold, --guard, --llm-model, --llm-timeout-s,
    --llm-url, --max-boxes, --max-rate-hz, --min-score, --model, --model-dir, --negative-count, --negative-source,
    --negatives, --no-guard, --no-offline, --no-rectified, --no-track, --no-use-detector-class, --no-whole-frame,
    --offline, --rectified, --rule, --runtime, --sync-tolerance-s, --target-frame, --targets-file,
    --template, --threads, --track, --use-detector-class, --whole-frame]
  takes:
    --config: [one value]
    --distance: [one value]
    --end: [one value]
    --every: [one value]
    --example: [repeats, one value, several values]
    --json: []
    --name: [one value]
    --sample: [one value]
    --start: [one value]
    --target: [repeats, one value]
    --topic: [one value]
    SOURCE: [one value, several values]
threshold:
  requires: SOURCE
  settings: [--cache-dir, --cache-max-mb, --detector, --detector-confidence, --device, --max-boxes,
    --max-rate-hz, --model, --model-dir, --no-offline, --offline, --runtime, --threads]
  takes:
    --boxes: []
    --config: [one value]
    --end: [one value]
    --every: [one value]
    --json: []
    --method: [one value, neighbours, opengcn, clusters]
    --save-embeddings: [one value]
    --start: [one value]
    --tnr: [one value]
    --topic: [one value]
    --tpr: [one value]
    SOURCE: [one value, several values]
---
demo:
  settings: [--image-rotation]
doctor:
  settings: [--image-rotation]
evaluate:
  settings: [--image-rotation]
find:
  settings: [--image-rotation]
negatives:
  settings: [--image-rotation]
prepare:
  settings: [--image-rotation]
speed:
  settings: [--image-rotation]
---
doctor:
  takes:
    --depth-topic: [one value]
    --info-topic: [one value]
---
demo:
  settings: [--open-detector]
doctor:
  settings: [--open-detector]
evaluate:
  settings: [--open-detector]
find:
  settings: [--open-detector]
negatives:
  settings: [--open-detector]
prepare:
  settings: [--open-detector]
speed:
  settings: [--open-detector]
---
benchmark:
  settings: [--half-precision, --no-half-precision]
calibrate:
  settings: [--half-precision, --no-half-precision]
demo:
  settings: [--gpu-crop-budget, --half-precision, --no-half-precision]
doctor:
  settings: [--gpu-crop-budget, --half-precision, --no-half-precision]
evaluate:
  settings: [--gpu-crop-budget, --half-precision, --no-half-precision]
find:
  settings: [--gpu-crop-budget, --half-precision, --no-half-precision]
negatives:
  settings: [--gpu-crop-budget, --half-precision, --no-half-precision]
prepare:
  settings: [--gpu-crop-budget, --half-precision, --no-half-precision]
speed:
  settings: [--gpu-crop-budget, --half-precision, --no-half-precision]
threshold:
  settings: [--half-precision, --no-half-precision]
---
speed:
  takes:
    --depth-topic: [one value]
    --info-topic: [one value]
---
find:
  settings: [--memory-file, --memory-max-mb]
recall:
  requires: FILE
  settings: [--alpha, --cache-dir, --cache-max-mb, --calibration, --detector, --detector-confidence,
    --device, --faint-boxes, --fixed-threshold, --gpu-crop-budget, --guard, --half-precision, --llm-model,
    --llm-timeout-s, --llm-url, --max-boxes, --min-score, --model, --model-dir, --negative-count,
    --negative-source, --negatives, --no-guard, --no-half-precision, --no-offline, --no-use-detector-class,
    --offline, --open-detector, --rule, --runtime, --target-frame, --targets-file, --template, --threads,
    --use-detector-class]
  takes:
    --config: [one value]
    --distance: [one value]
    --example: [repeats, one value, several values]
    --json: []
    --name: [one value]
    --out: [one value]
    --target: [repeats, one value]
    FILE: [one value]
---
evaluate:
  takes:
    --ray-address: [one value]
    --workers: [one value]
find:
  takes:
    --depth-topic: [repeats]
    --info-topic: [repeats]
    --ray-address: [one value]
    --topic: [repeats]
    --workers: [one value]
---
benchmark:
  takes:
    --trunk: [one value]
---
demo:
  settings: [--robot-radius-m]
doctor:
  settings: [--robot-radius-m]
evaluate:
  settings: [--robot-radius-m]
find:
  settings: [--robot-radius-m]
negatives:
  settings: [--robot-radius-m]
prepare:
  settings: [--robot-radius-m]
recall:
  settings: [--robot-radius-m]
speed:
  settings: [--robot-radius-m]
---
forget:
  requires: FILE ID
  settings: []
  takes:
    --everything: []
    FILE: [one value]
    ID: [one value, several values]
recall:
  takes:
    --order: [one value]
    --point: [three values]
    --radius-m: [one value]
---
inventory:
  requires: FILE
  settings: [--alpha, --cache-dir, --cache-max-mb, --calibration, --detector, --detector-confidence,
    --device, --faint-boxes, --fixed-threshold, --gpu-crop-budget, --guard, --half-precision, --llm-model,
    --llm-timeout-s, --llm-url, --max-boxes, --min-score, --model, --model-dir, --negative-count,
    --negative-source, --no-guard, --no-half-precision, --no-offline, --no-use-detector-class, --offline,
    --open-detector, --robot-radius-m, --rule, --runtime, --target-frame, --template, --threads, --use-detector-class]
  takes:
    --config: [one value]
    --json: []
    FILE: [one value]
---
demo:
  settings: [--rooms-file]
doctor:
  settings: [--rooms-file]
evaluate:
  settings: [--rooms-file]
find:
  settings: [--rooms-file]
inventory:
  settings: [--rooms-file]
negatives:
  settings: [--rooms-file]
prepare:
  settings: [--rooms-file]
recall:
  settings: [--rooms-file]
speed:
  settings: [--rooms-file]
---
changes:
  requires: FILE --since
  settings: [--alpha, --cache-dir, --cache-max-mb, --calibration, --detector, --detector-confidence,
    --device, --faint-boxes, --fixed-threshold, --gpu-crop-budget, --guard, --half-precision, --llm-model,
    --llm-timeout-s, --llm-url, --max-boxes, --min-score, --model, --model-dir, --negative-count,
    --negative-source, --no-guard, --no-half-precision, --no-offline, --no-use-detector-class, --offline,
    --open-detector, --robot-radius-m, --rooms-file, --rule, --runtime, --target-frame, --template,
    --threads, --use-detector-class]
  takes:
    --config: [one value]
    --json: []
    --out: [one value]
    --room: [one value]
    --since: [one value]
    --until: [one value]
    FILE: [one value]
correct:
  requires: FILE ID
  settings: []
  takes:
    --is: [one value]
    --is-not: [one value]
    --same-as: [one value]
    --undo: []
    FILE: [one value]
    ID: [one value]
inventory:
  takes:
    --out: [one value]
    --room: [one value]
recall:
  takes:
    --room: [one value]
---
console:
  requires: FILE
  settings: [--alpha, --cache-dir, --cache-max-mb, --calibration, --detector, --detector-confidence,
    --device, --faint-boxes, --fixed-threshold, --gpu-crop-budget, --guard, --half-precision, --llm-model,
    --llm-timeout-s, --llm-url, --max-boxes, --min-score, --model, --model-dir, --negative-count,
    --negative-source, --no-guard, --no-half-precision, --no-offline, --no-use-detector-class, --offline,
    --open-detector, --robot-radius-m, --rooms-file, --rule, --runtime, --target-frame, --targets-file,
    --template, --threads, --use-detector-class]
  takes:
    --config: [one value]
    --host: [one value]
    --port: [one value]
    FILE: [one value]
demo:
  takes:
    --no-serve: []
    --serve: []
mcp:
  requires: FILE
  settings: [--alpha, --cache-dir, --cache-max-mb, --calibration, --detector, --detector-confidence,
    --device, --faint-boxes, --fixed-threshold, --gpu-crop-budget, --guard, --half-precision, --llm-model,
    --llm-timeout-s, --llm-url, --max-boxes, --min-score, --model, --model-dir, --negative-count,
    --negative-source, --no-guard, --no-half-precision, --no-offline, --no-use-detector-class, --offline,
    --open-detector, --robot-radius-m, --rooms-file, --rule, --runtime, --target-frame, --targets-file,
    --template, --threads, --use-detector-class]
  takes:
    --config: [one value]
    FILE: [one value]
