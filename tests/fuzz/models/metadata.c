/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* An input is a byte that picks the layers, a model's file, and then parts. Each part is both a
 * property, as ONNX has them, and a file packed in the model: the checksums of a zip archive would
 * keep a fuzzer out of those in the file itself. */

#include "base/tpu-flatbuffer.h"
#include "tpu-fuzz-model.h"

#include <archive.h>
#include <archive_entry.h>

typedef struct {
  FuzzModel *model;
  struct archive *archive;
} Parts;

static la_ssize_t
append (struct archive *archive, void *file, const void *data, size_t size)
{
  g_byte_array_append (file, data, size);
  return (la_ssize_t) size;
}

static void
add_part (const gchar *name, GBytes *content, gpointer user_data)
{
  Parts *parts = user_data;
  struct archive_entry *entry = archive_entry_new ();
  gsize size = g_bytes_get_size (content);

  g_hash_table_insert (parts->model->signature.properties, g_strdup (name), fuzz_to_text (content));
  archive_entry_set_pathname (entry, name);
  archive_entry_set_filetype (entry, AE_IFREG);
  archive_entry_set_size (entry, (la_int64_t) size);
  if (archive_write_header (parts->archive, entry) == ARCHIVE_OK && size > 0)
    archive_write_data (parts->archive, g_bytes_get_data (content, NULL), size);
  archive_entry_free (entry);
}

/* Returns: (transfer full): @head, with the parts of @input in an archive after it */
static GBytes *
pack (FuzzModel *model, GBytes *head, GBytes *input)
{
  g_autoptr (GByteArray) file = g_bytes_unref_to_array (g_bytes_ref (head));
  Parts parts = { model, archive_write_new () };

  archive_write_set_format_zip (parts.archive);
  archive_write_zip_set_compression_store (parts.archive);
  archive_write_set_bytes_per_block (parts.archive, 0);
  archive_write_open (parts.archive, file, NULL, append, NULL);
  fuzz_for_each_part (input, add_part, &parts);
  /* After a name that it refuses, freeing alone would leak. */
  archive_write_close (parts.archive);
  archive_write_free (parts.archive);
  return g_bytes_new (file->data, file->len);
}

/* The back ends look strings up in a custom operator's options, which the metadata never does. */
static void
check_as_options (GBytes *bytes)
{
  gsize size;
  const guint8 *data = g_bytes_get_data (bytes, &size);
  TpuFlatVector text = tpu_flex_lookup_string ((TpuFlatVector){ data, size, 0, size, 1 }, "4");

  g_assert_true (text.at <= size && text.length <= size - text.at);
}

void
tpu_fuzz (GBytes *input)
{
  gsize size;
  const guint8 *data = g_bytes_get_data (input, &size);
  g_autoptr (GBytes) rest = NULL, head = NULL;
  g_autoptr (FuzzModel) model = NULL;

  if (size == 0)
    return;
  model = fuzz_model_new_usual (data[0]);
  rest = g_bytes_new_from_bytes (input, 1, size - 1);
  head = fuzz_get_head (rest);
  check_as_options (head);
  g_bytes_unref (model->source.bytes);
  model->source.bytes = g_bytes_equal (head, rest) ? g_bytes_ref (head) : pack (model, head, rest);
  fuzz_model_check (model);
}
