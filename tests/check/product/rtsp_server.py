# SPDX-License-Identifier: LGPL-2.1-or-later
"""A camera on loopback that films a white box. Takes a port, or 0, and prints the one it has."""

import sys

import gi

gi.require_versions({"Gst": "1.0", "GstRtsp": "1.0", "GstRtspServer": "1.0"})
from gi.repository import GLib, Gst, GstRtsp, GstRtspServer

Gst.init(None)
factory = GstRtspServer.RTSPMediaFactory()
factory.set_protocols(GstRtsp.RTSPLowerTrans.TCP)
factory.set_launch(
    "( videotestsrc is-live=true pattern=white ! video/x-raw,format=I420,width=64,height=32,"
    "framerate=10/1 ! videobox left=-32 right=-32 top=-16 bottom=-16 ! "
    "x264enc tune=zerolatency speed-preset=ultrafast key-int-max=5 ! rtph264pay name=pay0 "
    "audiotestsrc is-live=true ! alawenc ! rtppcmapay name=pay1 )"
)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[1])
server.get_mount_points().add_factory("/live", factory)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
