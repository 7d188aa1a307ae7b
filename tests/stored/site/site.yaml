version: 1
listen: 127.0.0.1:0
storage: events
model: box.onnx
labels: labels.txt
cameras:
  door:
    uri: clip.mp4
    interval: 0
    lines: "gate: 50%,100% 50%,0"
