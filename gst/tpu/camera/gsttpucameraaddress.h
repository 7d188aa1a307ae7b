/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A camera's address as the user typed it, with the user's name and password taken out. */

#pragma once

#include <gst/gst.h>

G_BEGIN_DECLS

typedef enum {
  GST_TPU_CAMERA_FILE,
  GST_TPU_CAMERA_RTSP,
  GST_TPU_CAMERA_HTTP,
  GST_TPU_CAMERA_OTHER, /* a device, or whatever else a plugin reads */
} GstTpuCameraKind;

typedef struct {
  gchar *location;        /* a URI without a user or a password; its path may still be secret */
  gchar *user, *password; /* (nullable) */
  gchar *password_file;   /* (nullable) */
  GstTpuCameraKind kind;
} GstTpuCameraAddress;

/* @text (nullable) is a URI or a path. Returns: (transfer full) (nullable); no error quotes @text
 */
GstTpuCameraAddress *gst_tpu_camera_address_new (const gchar *text, const gchar *password_file,
                                                 GError **error);
void gst_tpu_camera_address_free (GstTpuCameraAddress *address);

/* Reads the password file again, if there is one, so that a corrected password takes effect. */
gboolean gst_tpu_camera_address_refresh (GstTpuCameraAddress *address, GError **error);

/* Returns: (transfer full): @text, which another element wrote, without the address's secrets */
gchar *gst_tpu_camera_address_hide_in (const GstTpuCameraAddress *address, const gchar *text);

/* Returns: (transfer full) (nullable): what is safe to show of @text (nullable) */
gchar *gst_tpu_camera_address_show (const gchar *text);

/* Returns: (transfer full) (nullable): the host and port in @text (nullable), or its file's name */
gchar *gst_tpu_camera_address_get_name (const gchar *text);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (GstTpuCameraAddress, gst_tpu_camera_address_free)

G_END_DECLS
