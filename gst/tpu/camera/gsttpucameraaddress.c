/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "gsttpucameraaddress.h"

#include "base/tpu-error.h"
#include "store/tpu-address.h"
#include "store/tpu-password-file.h"

#include <string.h>

static gboolean
refuse (GError **error, const gchar *text)
{
  g_set_error_literal (error, TPU_ERROR, TPU_ERROR_SETTINGS, text);
  return FALSE;
}

/* A % that starts no escape is taken as it was typed. */
static gchar *
unescape (const gchar *start, const gchar *end)
{
  gchar *plain = g_uri_unescape_segment (start, end, NULL);

  return plain ? plain : g_strndup (start, end - start);
}

/* @rest follows the "://". Returns: (transfer none) (nullable): where its host starts */
static const gchar *
take_credentials (GstTpuCameraAddress *self, const gchar *rest)
{
  const gchar *at = strrchr (rest, '@'), *colon;
  g_autofree gchar *authority = g_strndup (rest, strcspn (rest, "/?#"));

  if (!at)
    return rest;
  /* An @ after a slash ends a password only if what precedes the slash cannot be a host. */
  if (at > rest + strlen (authority) &&
      !g_regex_match_simple ("^[^:@\\[]*:\\d*[^\\d@][^@]*$", authority, G_REGEX_RAW, 0))
    return NULL;
  colon = memchr (rest, ':', at - rest);
  self->user = unescape (rest, colon ? colon : at);
  self->password = colon ? unescape (colon + 1, at) : NULL;
  return at + 1;
}

static gboolean
parse (GstTpuCameraAddress *self, const gchar *typed, GError **error)
{
  g_autofree gchar *text = g_strstrip (g_strdup (typed ? typed : "")), *scheme = NULL;
  const gchar *rest = strstr (text, "://");

  if (*text && !rest && (g_path_is_absolute (text) || !tpu_address_detect (text))) {
    gboolean is_device = g_str_has_prefix (text, "/dev/v");

    self->kind = is_device ? GST_TPU_CAMERA_OTHER : GST_TPU_CAMERA_FILE;
    self->location =
        is_device ? g_strconcat ("v4l2://", text, NULL) : gst_filename_to_uri (text, NULL);
  } else if (rest && gst_uri_is_valid (text)) {
    scheme = gst_uri_get_protocol (text);
    self->kind = g_str_equal (scheme, "file")        ? GST_TPU_CAMERA_FILE
                 : g_str_has_prefix (scheme, "rtsp") ? GST_TPU_CAMERA_RTSP
                 : g_str_has_prefix (scheme, "http") ? GST_TPU_CAMERA_HTTP
                                                     : GST_TPU_CAMERA_OTHER;
    rest += strlen ("://");
    if ((self->kind == GST_TPU_CAMERA_RTSP || self->kind == GST_TPU_CAMERA_HTTP) &&
        !(rest = take_credentials (self, rest)))
      return refuse (error, "uri= has an @ after a /, ? or #, so it is not clear which part is the "
                            "host. In a password write / as %2F, ? as %3F and # as %23, or use "
                            "password-file=. In a path write @ as %40.");
    self->location = g_strconcat (scheme, "://", rest, NULL);
  }
  return self->location ||
         refuse (error, "uri= names no camera. Give a URI such as rtsp://HOST/PATH, "
                        "http://HOST/PATH, v4l2:///dev/video0 or file:///PATH.");
}

static gboolean
check_protocol (const GstTpuCameraAddress *self, GError **error)
{
  g_autofree gchar *scheme = gst_uri_get_protocol (self->location);

  if (gst_uri_protocol_is_supported (GST_URI_SRC, scheme))
    return TRUE;
  g_set_error (error, TPU_ERROR, TPU_ERROR_SETTINGS,
               "No plugin reads %s:// addresses. Check the spelling in uri=, or install "
               "GStreamer's good plugins.",
               scheme);
  return FALSE;
}

GstTpuCameraAddress *
gst_tpu_camera_address_new (const gchar *text, const gchar *password_file, GError **error)
{
  g_autoptr (GstTpuCameraAddress) self = g_new0 (GstTpuCameraAddress, 1);

  if (!parse (self, text, error) || !check_protocol (self, error))
    return NULL;
  if (!password_file || !*password_file || self->kind == GST_TPU_CAMERA_FILE)
    return g_steal_pointer (&self);
  if (!self->user) {
    refuse (error, "password-file= is set, but uri= names no user. Write it as "
                   "rtsp://USER@HOST/PATH.");
    return NULL;
  }
  if (self->password && *self->password) {
    refuse (error, "Both uri= and password-file= give a password. Take it out of uri=.");
    return NULL;
  }
  self->password_file = g_canonicalize_filename (password_file, NULL);
  return gst_tpu_camera_address_refresh (self, error) ? g_steal_pointer (&self) : NULL;
}

void
gst_tpu_camera_address_free (GstTpuCameraAddress *address)
{
  g_free (address->location);
  g_free (address->user);
  g_free (address->password);
  g_free (address->password_file);
  g_free (address);
}

gboolean
gst_tpu_camera_address_refresh (GstTpuCameraAddress *address, GError **error)
{
  gchar *password;

  if (!address->password_file)
    return TRUE;
  if (!(password = tpu_password_file_read (address->password_file, error)))
    return FALSE;
  g_free (address->password);
  address->password = password;
  return TRUE;
}

/* A path on this machine holds no secret. */
static gboolean
is_local (const GstTpuCameraAddress *self)
{
  return self->kind == GST_TPU_CAMERA_FILE || gst_uri_has_protocol (self->location, "v4l2");
}

gchar *
gst_tpu_camera_address_hide_in (const GstTpuCameraAddress *address, const gchar *text)
{
  return is_local (address) ? g_strdup (text) : tpu_address_hide_in (text, address->location);
}

gchar *
gst_tpu_camera_address_show (const gchar *text)
{
  g_autoptr (GstTpuCameraAddress) address = g_new0 (GstTpuCameraAddress, 1);

  if (!parse (address, text, NULL))
    return text && *text ? g_strdup (TPU_HIDDEN) : g_strdup (text);
  if (is_local (address))
    return g_strdup (text);
  return tpu_address_show (address->location);
}

gchar *
gst_tpu_camera_address_get_name (const gchar *text)
{
  g_autofree gchar *shown = gst_tpu_camera_address_show (text);
  const gchar *host = shown ? strstr (shown, "://") : NULL;

  if (!shown || !*shown)
    return NULL;
  if (!host || host[strlen ("://")] == '/')
    return g_path_get_basename (shown);
  host += strlen ("://");
  return g_strndup (host, strcspn (host, "/?#"));
}
