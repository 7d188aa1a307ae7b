# Run this with `gst-tpu-site site.yaml`, and open http://127.0.0.1:8080/.
# The keys are the elements' properties, which docs/elements.md lists.
version: 1
listen: 127.0.0.1:8080
storage: events

# What stands here holds for every camera.
model: yolox_nano.onnx
labels: labels/coco80.txt
classes: person
max-rate: 5
idle: keyframes
keep-time: 30d

cameras:
  door:
    uri: rtsp://door/live
    lines: "gate: 50%,0 50%,100%"
  yard:
    uri: rtsp://viewer@yard/live
    password-file: yard.password
    priority: 1
    classes: [person, car]
    zones:
      drive: 0,50% 100%,50% 100%,100% 0,100%
