/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A camera's live picture, with its results drawn. A frame is scaled, drawn and encoded only after
 * a viewer has asked, on a thread of its own, so the camera never waits. */

#pragma once

#include <gst/gst.h>

typedef struct _SitePreview SitePreview;

/* @overlay has the properties of the tpuoverlay that draws. Returns: (transfer full) */
SitePreview *site_preview_new (const GstStructure *overlay);
void site_preview_free (SitePreview *preview);

/* Shows each frame that passes @pad. For the streaming thread; it never blocks. */
void site_preview_offer (SitePreview *preview, GstPad *pad, GstBuffer *frame);

/* Asks for the next frame. @number gets how many pictures there have been.
 * Returns: (transfer full) (nullable): the newest JPEG, unless that is old */
GBytes *site_preview_look (SitePreview *preview, guint *number);
