name: Kopf
finalizers:
  - name: kopf.zalando.org/KopfFinalizerMarker
    controller: an operator built with Kopf
    leaks: whatever the operator's delete handlers were meant to clean up
    source: https://github.com/nolar/kopf/blob/HEAD/kopf/_cogs/configs/configuration.py
