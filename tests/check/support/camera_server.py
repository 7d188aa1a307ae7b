# SPDX-License-Identifier: LGPL-2.1-or-later
"""A camera on loopback that films a white box, or plays a file. It prints the port that it has."""

import argparse
import base64
import ctypes
import functools
import http.server
import signal
import tempfile
import time
from pathlib import Path

import gi

gi.require_versions({"Gst": "1.0", "GstRtsp": "1.0", "GstRtspServer": "1.0"})
from gi.repository import GLib, Gst, GstRtsp, GstRtspServer

PR_SET_PDEATHSIG = 1
ENCODERS = {
    "h264": "x264enc tune=zerolatency speed-preset=ultrafast key-int-max=5",
    "h265": "x265enc tune=zerolatency speed-preset=ultrafast key-int-max=5 log-level=none"
    " option-string=pools=none:frame-threads=1",
    "jpeg": "jpegenc",
}


def film(args):
    width, height = 64 * args.scale, 32 * args.scale
    return (
        f"videotestsrc is-live=true pattern=white ! video/x-raw,format=I420,width={width},"
        f"height={height},framerate=10/1 ! videobox left=-{width // 2} right=-{width // 2} "
        f"top=-{height // 2} bottom=-{height // 2} ! {ENCODERS[args.codec]}"
    )


def serve_rtsp(args):
    video = f"filesrc location={args.play} ! parsebin" if args.play else film(args)
    sound = (
        ""
        if args.play or args.mute
        else "audiotestsrc is-live=true ! alawenc ! rtppcmapay name=pay1"
    )
    factory = GstRtspServer.RTSPMediaFactory()
    factory.set_protocols(GstRtsp.RTSPLowerTrans.UDP if args.udp else GstRtsp.RTSPLowerTrans.TCP)
    factory.set_launch(f"( {video} ! rtp{args.codec}pay name=pay0 {sound} )")
    server = GstRtspServer.RTSPServer(address="127.0.0.1", service=str(args.port))
    if args.password:
        token = GstRtspServer.RTSPToken()
        token.set_string("media.factory.role", "user")
        auth = GstRtspServer.RTSPAuth()
        if args.basic:
            auth.add_basic(GstRtspServer.RTSPAuth.make_basic("admin", args.password), token)
        else:
            auth.set_supported_methods(GstRtsp.RTSPAuthMethod.DIGEST)
            auth.add_digest("admin", args.password, token)
        server.set_auth(auth)
        role = "user,media.factory.access=true,media.factory.construct=true"
        factory.add_role_from_structure(Gst.Structure.new_from_string(role))
    server.get_mount_points().add_factory("/live", factory)
    server.attach(None)
    print(server.get_bound_port(), flush=True)
    GLib.MainLoop().run()


class Handler(http.server.SimpleHTTPRequestHandler):
    args = None

    def do_GET(self):
        wanted = "Basic " + base64.b64encode(f"admin:{self.args.password}".encode()).decode()
        if self.args.password and self.headers["Authorization"] != wanted:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.send_header("Content-Length", "0")
            self.end_headers()
        elif self.args.kind == "hls":
            super().do_GET()
        else:
            self.send_pictures()

    def send_pictures(self):
        pipeline = Gst.parse_launch(f"{film(self.args)} ! appsink name=sink")
        pipeline.set_state(Gst.State.PLAYING)
        self.send_response(200)
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
        self.end_headers()
        try:
            while buffer := pipeline.get_by_name("sink").emit("pull-sample").get_buffer():
                data = buffer.extract_dup(0, buffer.get_size())
                head = b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
                self.wfile.write(head % len(data) + data + b"\r\n")
        except OSError:
            pipeline.set_state(Gst.State.NULL)

    def log_message(self, *_):
        pass


def serve_http(args):
    folder = tempfile.mkdtemp(dir=args.folder) if args.kind == "hls" else None
    if folder:
        pipeline = Gst.parse_launch(
            f"{film(args)} ! {args.codec}parse ! hlssink2 target-duration=1 "
            f"location={folder}/%05d.ts playlist-location={folder}/live.m3u8"
        )
        pipeline.set_state(Gst.State.PLAYING)
        while not Path(folder, "00002.ts").exists():
            time.sleep(0.05)
    Handler.args = args
    handler = functools.partial(Handler, directory=folder)
    server = http.server.ThreadingHTTPServer(("127.0.0.1", args.port), handler)
    print(server.server_port, flush=True)
    server.serve_forever()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--kind", choices=["rtsp", "mjpeg", "hls"], default="rtsp")
    parser.add_argument("--codec", choices=ENCODERS, default="h264")
    parser.add_argument("--scale", type=int, default=1, help="times 128x64")
    parser.add_argument("--password", help="that of the user admin")
    parser.add_argument("--basic", help="RTSP takes the password without a digest, if set")
    parser.add_argument("--udp", help="anything but TCP, if set")
    parser.add_argument("--mute", help="no sound, if set")
    parser.add_argument("--play", help="a file to send by RTSP")
    parser.add_argument("--folder", help="where HLS keeps its segments")
    args = parser.parse_args()
    # It must not outlive a test that is killed.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    Gst.init(None)
    (serve_rtsp if args.kind == "rtsp" else serve_http)(args)


if __name__ == "__main__":
    main()
