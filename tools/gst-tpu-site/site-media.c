/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "site-media.h"

#include <stdlib.h>

/* A file is sent a piece at a time, as the client takes it. */
#define PIECE_SIZE ((goffset) 128 * 1024)

typedef struct {
  GFileInputStream *stream;
  goffset left;
} Transfer;

static void
free_transfer (gpointer data)
{
  Transfer *transfer = data;

  g_object_unref (transfer->stream);
  g_free (transfer);
}

static void
send_piece (SoupServerMessage *message, Transfer *transfer)
{
  SoupMessageBody *body = soup_server_message_get_response_body (message);
  g_autoptr (GBytes) piece = NULL;

  if (transfer->left == 0)
    return;
  piece = g_input_stream_read_bytes (G_INPUT_STREAM (transfer->stream),
                                     MIN (transfer->left, PIECE_SIZE), NULL, NULL);
  if (piece && g_bytes_get_size (piece) > 0) {
    transfer->left -= (goffset) g_bytes_get_size (piece);
    soup_message_body_append_bytes (body, piece);
  } else {
    /* The length has been promised, so only the end of the connection can tell of this. */
    transfer->left = 0;
    soup_message_headers_replace (soup_server_message_get_response_headers (message), "Connection",
                                  "close");
    soup_message_body_complete (body);
  }
}

static void
send_file (SoupServerMessage *message, GFileInputStream *stream, const gchar *type)
{
  SoupMessageHeaders *asked = soup_server_message_get_request_headers (message);
  SoupMessageHeaders *headers = soup_server_message_get_response_headers (message);
  Transfer *transfer = g_new0 (Transfer, 1);
  SoupRange *ranges = NULL;
  goffset size, start = 0;
  gint n_ranges = 0;

  g_seekable_seek (G_SEEKABLE (stream), 0, G_SEEK_END, NULL, NULL);
  transfer->left = size = g_seekable_tell (G_SEEKABLE (stream));
  transfer->stream = g_object_ref (stream);
  g_object_set_data_full (G_OBJECT (message), "site-transfer", transfer, free_transfer);
  soup_server_message_set_status (message, SOUP_STATUS_OK, NULL);
  if (soup_message_headers_get_ranges (asked, size, &ranges, &n_ranges) && n_ranges == 1 &&
      ranges->start >= 0 && ranges->start < size) {
    start = ranges->start;
    transfer->left = MIN (ranges->end, size - 1) - start + 1;
    soup_message_headers_set_content_range (headers, start, start + transfer->left - 1, size);
    soup_server_message_set_status (message, SOUP_STATUS_PARTIAL_CONTENT, NULL);
  }
  soup_message_headers_free_ranges (asked, ranges);
  soup_message_headers_replace (headers, "Accept-Ranges", "bytes");
  soup_message_headers_set_content_type (headers, type, NULL);
  soup_message_headers_set_content_length (headers, transfer->left);
  soup_message_body_set_accumulate (soup_server_message_get_response_body (message), FALSE);
  g_seekable_seek (G_SEEKABLE (stream), start, G_SEEK_SET, NULL, NULL);
  g_signal_connect (message, "wrote-chunk", G_CALLBACK (send_piece), transfer);
  send_piece (message, transfer);
}

/* Returns: (transfer full) (nullable): the plain file @name, if with all links followed it lies
 * inside @folder */
static GFileInputStream *
open_inside (const gchar *folder, const gchar *name)
{
  g_autofree gchar *joined = g_build_filename (folder, name, NULL);
  g_autofree gchar *root = realpath (folder, NULL), *path = realpath (joined, NULL);
  g_autoptr (GFile) parent = root ? g_file_new_for_path (root) : NULL;
  g_autoptr (GFile) file = path ? g_file_new_for_path (path) : NULL;

  if (!parent || !file || !g_file_has_prefix (file, parent) ||
      !g_file_test (path, G_FILE_TEST_IS_REGULAR))
    return NULL;
  return g_file_read (file, NULL, NULL);
}

void
site_serve_media (Site *site, SoupServerMessage *message, const gchar *id, const gchar *which)
{
  g_autoptr (JsonObject) event = site_store_find_event (site->store, id);
  const gchar *name =
      event ? json_object_get_string_member_with_default (event, which, NULL) : NULL;
  SiteCamera *camera =
      name ? site_find_camera (site, json_object_get_string_member (event, "camera")) : NULL;
  g_autoptr (GFileInputStream) stream = camera ? open_inside (site->config->storage, name) : NULL;

  if (!stream)
    site_refuse (message, SOUP_STATUS_NOT_FOUND, "This is not recorded yet, or is gone.");
  else if (*camera->hiding &&
           !g_str_equal (camera->hiding, json_object_get_string_member (event, "hiding")))
    site_refuse (message, SOUP_STATUS_FORBIDDEN,
                 "This was recorded before the camera's hiding was set as it is.");
  else
    send_file (message, stream,
               g_str_has_suffix (name, ".jpg")   ? "image/jpeg"
               : g_str_has_suffix (name, ".mp4") ? "video/mp4"
                                                 : "video/x-matroska");
}
