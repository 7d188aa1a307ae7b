/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-packed.h"

#include "base/tpu-error.h"
#include "base/tpu-text.h"
#include "store/tpu-file.h"

#include <archive.h>
#include <archive_entry.h>
#include <locale.h>

typedef struct archive Archive;
G_DEFINE_AUTOPTR_CLEANUP_FUNC (Archive, archive_read_free)

static gchar *
read_entry (Archive *archive, const gchar *name, GError **error)
{
  g_autoptr (GByteArray) content = g_byte_array_new ();
  g_autoptr (GBytes) bytes = NULL;
  guint8 block[4096];
  la_ssize_t size;

  /* The size that an entry declares is not to be trusted. */
  while ((size = archive_read_data (archive, block, sizeof block)) > 0 &&
         content->len + (gsize) size <= TPU_MAX_SIDE_FILE_SIZE)
    g_byte_array_append (content, block, size);
  if (size != 0) {
    g_set_error (error, TPU_ERROR, size > 0 ? TPU_ERROR_LIMIT : TPU_ERROR_MODEL,
                 "The file '%s' that is packed in the model is %s. Export the model again.", name,
                 size > 0 ? "over the limit of 16 MiB" : "damaged");
    return NULL;
  }
  bytes = g_byte_array_free_to_bytes (g_steal_pointer (&content));
  return tpu_text_from_bytes (bytes, name, error);
}

static gchar *
find_and_read (GBytes *model, const gchar *name, GError **error)
{
  g_autoptr (Archive) archive = archive_read_new ();
  struct archive_entry *entry;
  gsize size;
  gconstpointer data = g_bytes_get_data (model, &size);
  int status;

  archive_read_support_format_zip_seekable (archive);
  if (archive_read_open_memory (archive, data, size) != ARCHIVE_OK)
    return NULL;
  /* A warning from libarchive concerns one entry alone, so the search goes on. */
  while ((status = archive_read_next_header (archive, &entry)) == ARCHIVE_OK ||
         status == ARCHIVE_WARN) {
    if (g_strcmp0 (archive_entry_pathname (entry), name) == 0)
      return read_entry (archive, name, error);
  }
  return NULL;
}

gchar *
tpu_packed_read_text (GBytes *model, const gchar *name, GError **error)
{
  /* libarchive spells names in the thread's locale, and loses those that it cannot. */
  locale_t utf8 = newlocale (LC_CTYPE_MASK, "C.UTF-8", (locale_t) 0), own = uselocale (utf8);
  gchar *text = find_and_read (model, name, error);

  uselocale (own);
  if (utf8)
    freelocale (utf8);
  return text;
}
