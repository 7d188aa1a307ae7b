/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A model that is only a signature, and tensors that the test fills. */

#pragma once

#include "base/tpu-error.h"
#include "decode/tpu-decoder.h"
#include "support/tpu-test-attributes.h"
#include "support/tpu-test.h"

typedef struct {
  TpuDecoderSource source;
  TpuSignature signature;
  GPtrArray *outputs; /* TpuTensor: what a trial gives, and what is decoded */
  guint n_trials;
  TpuDecodeSettings settings;
  TpuBox picture; /* the whole input, if it is left empty */

  /* The latest of each. */
  TpuDecoder *decoder;
  TpuResults *results;
  GError *error;
  gchar *notes;
  GPtrArray *strings;
} Fake;

/* Layers are as in tpu-layer-text.h. The first is the input, and NULL ends them. Outputs start as
 * real zeros. */
Fake *fake_new_from (const gchar *const *layers);
#define fake_new(...) fake_new_from ((const gchar *const[]){ __VA_ARGS__ })

void fake_free (Fake *fake);

/* Makes the model's bytes those of a file that tests/models/families.py generated. */
void fake_use_file (Fake *fake, const gchar *name);

/* Gives output @index a new tensor of zeros, and leaves the signature as it is. */
void fake_reshape (Fake *fake, guint index, const gchar *layer);

/* Stores real @value as element @at of output @index. */
void fake_store (Fake *fake, guint index, gsize at, gdouble value);
void fake_fill (Fake *fake, guint index, gdouble value);
void fake_store_run (Fake *fake, guint index, gsize at, gsize step, const gdouble *values,
                     gsize count);

/* Stores values @step elements apart, from element @at. */
#define fake_put(fake, index, at, step, ...)                                                       \
  fake_store_run (fake, index, at, step, (const gdouble[]){ __VA_ARGS__ },                         \
                  sizeof ((const gdouble[]){ __VA_ARGS__ }) / sizeof (gdouble))

/* Sets properties from pairs of a key and a value, up to a NULL. */
void fake_set_pairs (Fake *fake, const gchar *const *pairs);
#define fake_set_metadata(fake, ...) fake_set_pairs (fake, (const gchar *const[]){ __VA_ARGS__ })

/* Writes a file in the model's folder. Returns: (transfer none): its path */
const gchar *fake_write (Fake *fake, const gchar *name, const gchar *text);

/* Writes a description beside the model, with @groups after the version. */
void fake_describe (Fake *fake, const gchar *groups);

/* Sets the labels to @first, if not NULL, and then "c0", "c1" and so on, @count of those. */
void fake_set_labels (Fake *fake, const gchar *first, guint count);

/* As fake_set_labels(), for a list that has the name by which COCO's is known. */
void fake_set_coco_labels (Fake *fake, const gchar *first, guint count);

/* Makes the decoder. Returns: (transfer none): its family, or else the error's message */
const gchar *fake_open (Fake *fake);

/* Returns: (transfer none): the notes, one a line, with "WARNING " before the warnings */
const gchar *fake_notes (Fake *fake, const TpuInputSettings *settings);

TpuConvertSpec fake_spec (Fake *fake);

/* Returns: (transfer none) */
TpuResults *fake_decode (Fake *fake);

/* Returns: (transfer none): object @index of the latest results */
const TpuObject *fake_object (Fake *fake, guint index);

#define assert_family(fake, name)                                                                  \
  G_STMT_START                                                                                     \
  {                                                                                                \
    const gchar *opened = fake_open (fake);                                                        \
    fail_unless (g_str_equal (opened, name), "not %s: %s", name, opened);                          \
  }                                                                                                \
  G_STMT_END

#define assert_refused(fake, error_code, part)                                                     \
  G_STMT_START                                                                                     \
  {                                                                                                \
    const gchar *opened = fake_open (fake);                                                        \
    fail_unless (g_error_matches ((fake)->error, TPU_ERROR, error_code), "got: %s", opened);       \
    assert_contains (opened, part);                                                                \
  }                                                                                                \
  G_STMT_END

#define assert_object(fake, at, class_index, want_score, left, top, wide, high)                    \
  G_STMT_START                                                                                     \
  {                                                                                                \
    const TpuObject *found = fake_object (fake, at);                                               \
    fail_unless_equals_int (found->what.index, class_index);                                       \
    assert_near (found->what.score, want_score, 0.01);                                             \
    assert_near (found->box.x, left, 0.5);                                                         \
    assert_near (found->box.y, top, 0.5);                                                          \
    assert_near (found->box.width, wide, 0.5);                                                     \
    assert_near (found->box.height, high, 0.5);                                                    \
  }                                                                                                \
  G_STMT_END

#define assert_keypoint(object, at, want_x, want_y, want_score)                                    \
  G_STMT_START                                                                                     \
  {                                                                                                \
    const TpuKeypoint *point = keypoint_of ((object), at);                                         \
    assert_near (point->x, want_x, 0.5);                                                           \
    assert_near (point->y, want_y, 0.5);                                                           \
    assert_near (point->score, want_score, 0.01);                                                  \
  }                                                                                                \
  G_STMT_END

G_DEFINE_AUTOPTR_CLEANUP_FUNC (Fake, fake_free)
