stages:
  prepare:
    cmd: wakeloom prepare
    deps:
    - params.yaml
    outs:
    - data/prepared.txt:
        cache: false
  voices:
    cmd: wakeloom voices
    deps:
    - data/prepared.txt
    - ${recordings}
    - pipeline/wakeloom/stages/voices.py
    - pipeline/wakeloom/sources/voices
    params:
    - word
    - seed
    - voices
    - corpora
    - audio.sample_rate
    outs:
    - data/voices:
        cache: false
        persist: true
  corpora:
    cmd: wakeloom corpora
    deps:
    - data/prepared.txt
    - pipeline/wakeloom/stages/corpora.py
    - pipeline/wakeloom/sources/corpora.py
    params:
    - word
    - corpora
    outs:
    - data/corpora:
        cache: false
        persist: true
  catalog:
    cmd: wakeloom catalog
    deps:
    - ${recordings}
    - data/voices
    - data/corpora
    - pipeline/wakeloom/stages/catalog.py
    - pipeline/wakeloom/sources
    - pipeline/wakeloom/audio.py
    - pipeline/wakeloom/tables.py
    params:
    - word
    - seed
    - split
    - audio.sample_rate
    outs:
    - data/catalog:
        cache: false
        persist: true
    - data/splits.json:
        cache: false
        persist: true
  rooms:
    cmd: wakeloom rooms
    deps:
    - data/catalog/rooms.store
    - pipeline/wakeloom/stages/rooms.py
    - pipeline/wakeloom/sources/rooms.py
    - pipeline/wakeloom/sources/acoustics.py
    - pipeline/wakeloom/sources/store.py
    params:
    - seed
    - split
    - rooms
    - audio.sample_rate
    outs:
    - data/rooms:
        cache: false
  render:
    cmd: wakeloom render
    deps:
    - data/catalog
    - data/rooms
    - pipeline/wakeloom/stages/render.py
    - pipeline/wakeloom/synth
    - pipeline/wakeloom/audio.py
    - pipeline/wakeloom/events.py
    - pipeline/wakeloom/frames.py
    - pipeline/wakeloom/sources/store.py
    - pipeline/wakeloom/sources/acoustics.py
    - pipeline/wakeloom/dataset/clips.py
    - pipeline/wakeloom/dataset/schema.py
    params:
    - seed
    - audio
    - clips
    - mix
    outs:
    - data/clips:
        cache: false
        persist: true
  label:
    cmd: wakeloom label
    deps:
    - data/clips
    - data/catalog
    - ${recordings}
    - pipeline/wakeloom/stages/label.py
    - pipeline/wakeloom/dataset/shards.py
    - pipeline/wakeloom/dataset/schema.py
    - pipeline/wakeloom/frames.py
    - pipeline/wakeloom/dataset/rendered.py
    - pipeline/wakeloom/dataset/card.py
    params:
    - word
    - labels
    - dataset
    outs:
    - data/dataset
  train:
    cmd: wakeloom train
    deps:
    - data/dataset
    - data/catalog
    - data/rooms
    - pipeline/wakeloom/stages/train.py
    - pipeline/wakeloom/model
    params:
    - train
    outs:
    - data/train
  evaluate:
    cmd: wakeloom evaluate
    deps:
    - data/train
    - data/dataset
    - data/catalog
    - data/rooms
    - ${recordings}
    - pipeline/wakeloom/stages/evaluate.py
    - pipeline/wakeloom/scoring
    - pipeline/wakeloom/runtime/scorer.py
    - pipeline/wakeloom/runtime/trigger.py
    - pipeline/wakeloom/runtime/model_file.py
    params:
    - evaluate
    outs:
    - data/model
    - data/evaluation
    metrics:
    - data/metrics.json:
        cache: false
  report:
    cmd: wakeloom report
    deps:
    - data/dataset
    - data/evaluation
    - data/metrics.json
    - data/catalog
    - data/rooms
    - pipeline/wakeloom/stages/report.py
    - pipeline/wakeloom/report
    outs:
    - data/report.html
plots:
- data/train/loss.csv:
    x: step
    y: loss
- data/evaluation/misses.csv:
    x: alarms_per_hour
    y: miss_rate
- data/evaluation/word_end.csv:
    x: ms_from_end
    y: mean_score
