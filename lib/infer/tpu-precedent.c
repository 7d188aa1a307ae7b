/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-precedent.h"

#include "runtime/tpu-model-reshape.h"

typedef struct {
  TpuPrecedent public;
  GString *key;
  TpuSource source; /* only its bytes and side files, which it holds */
  guint refs;       /* under the lock */
} Private;

G_LOCK_DEFINE_STATIC (published);
static GSList *published;

/* Takes @key. */
static TpuPrecedent *
draft_new (const TpuSource *source, GString *key)
{
  Private *self = g_new0 (Private, 1);

  self->public.samples =
      g_hash_table_new_full (g_str_hash, g_str_equal, g_free, (GDestroyNotify) g_ptr_array_unref);
  self->key = key;
  self->source.bytes = source->bytes ? g_bytes_ref (source->bytes) : NULL;
  self->source.side_files = source->side_files ? g_hash_table_ref (source->side_files) : NULL;
  self->refs = 1;
  return &self->public;
}

/* A zero byte ends each text, so that no two lists of them give the same key. */
static void
append_text (GString *key, const gchar *text)
{
  g_string_append_printf (key, "%c%s", text ? '+' : '-', text ? text : "");
  g_string_append_c (key, '\0');
}

TpuPrecedent *
tpu_precedent_new (const TpuSource *source, const TpuModelSettings *settings)
{
  g_autofree gchar *inputs = settings->inputs ? tpu_layers_to_string (settings->inputs) : NULL;
  GString *key = g_string_new (NULL);

  g_string_printf (key, "%u %u %u %u %u %d %d %d %p", settings->instances, settings->threads,
                   settings->input_threads, settings->output_threads, settings->batch_size,
                   settings->keeps_shapes, settings->gives_tensors, settings->is_guarded,
                   settings->profiler.user_data);
  append_text (key, settings->devices);
  append_text (key, settings->backend);
  append_text (key, settings->options);
  append_text (key, settings->cache_dir);
  append_text (key, inputs);
  for (guint i = 0; settings->outputs && settings->outputs[i]; i++)
    append_text (key, settings->outputs[i]);
  return draft_new (source, key);
}

TpuPrecedent *
tpu_precedent_derive (const TpuPrecedent *from, const gchar *detail)
{
  const Private *origin = (const Private *) from;
  GString *key = g_string_new_len (origin->key->str, (gssize) origin->key->len);

  append_text (key, NULL);
  append_text (key, from->question);
  append_text (key, detail);
  return draft_new (&origin->source, key);
}

TpuPrecedent *
tpu_precedent_find (const TpuPrecedent *draft)
{
  const Private *wanted = (const Private *) draft;
  Private *found = NULL;

  G_LOCK (published);
  for (const GSList *link = published; link && !found; link = link->next) {
    Private *other = link->data;

    if (g_string_equal (other->key, wanted->key) &&
        tpu_source_has_same_content (&other->source, &wanted->source))
      found = other;
  }
  if (found)
    found->refs++;
  G_UNLOCK (published);
  return (TpuPrecedent *) found;
}

void
tpu_precedent_set_signature (TpuPrecedent *draft, const TpuSignature *signature)
{
  tpu_signature_clear (&draft->signature);
  draft->signature = *signature;
  g_array_ref (signature->inputs);
  g_array_ref (signature->outputs);
  g_hash_table_ref (signature->properties);
  g_array_ref (signature->device_inputs);
  g_array_ref (signature->device_outputs);
}

void
tpu_precedent_publish (TpuPrecedent *draft, TpuModel *model, const gchar *question)
{
  draft->question = g_strdup (question);
  if (!tpu_model_is_local (model))
    return;
  draft->model = tpu_model_ref (model);
  G_LOCK (published);
  published = g_slist_prepend (published, draft);
  G_UNLOCK (published);
}

void
tpu_precedent_unref (TpuPrecedent *precedent)
{
  Private *self = (Private *) precedent;
  gboolean is_last;

  G_LOCK (published);
  if ((is_last = --self->refs == 0))
    published = g_slist_remove (published, self);
  G_UNLOCK (published);
  if (!is_last)
    return;

  tpu_signature_clear (&precedent->signature);
  g_hash_table_unref (precedent->samples);
  g_clear_pointer (&precedent->model, tpu_model_unref);
  g_free (precedent->question);
  g_string_free (self->key, TRUE);
  g_clear_pointer (&self->source.bytes, g_bytes_unref);
  g_clear_pointer (&self->source.side_files, g_hash_table_unref);
  g_free (self);
}
