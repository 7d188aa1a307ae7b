/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A family of models whose outputs mean the same. Each is a file in families/, and a line in
 * TPU_FAMILIES. */

#pragma once

#include "tpu-decoding.h"
#include "tpu-probe.h"

G_BEGIN_DECLS

/* How a family differs from a detector, which has none of these. */
typedef enum {
  TPU_FAMILY_RAW = 1 << 0,           /* it reads no output, and leaves decoding to others */
  TPU_FAMILY_CLASSLESS = 1 << 1,     /* its results have no class, so labels are not fitted */
  TPU_FAMILY_WHOLE_PICTURE = 1 << 2, /* it gives one answer for all that the model is shown */
  /* It assumes a scale for 8-bit outputs that state none, and says so itself. */
  TPU_FAMILY_ASSUMES_SCALE = 1 << 3,
  /* Where the plan has a class count, it picks the best channel, which needs no scale. */
  TPU_FAMILY_RANKS_CHANNELS = 1 << 4,
  TPU_FAMILY_SEGMENTS = 1 << 5, /* it gives a map, and no boxes */
  TPU_FAMILY_SPELLS = 1 << 6,   /* its labels are an alphabet */
  TPU_FAMILY_OWN = 1 << 7,      /* it is the user's code, which may count on the model's own size */
  TPU_FAMILY_SIGNAL = 1 << 8,   /* that code is the application's */
} TpuFamilyFlags;

struct _TpuFamily {
  const gchar *name; /* as the `decoder` property takes it */
  const gchar *about;
  TpuTask tasks; /* a model whose metadata states another task is not offered */
  TpuFamilyFlags flags;
  gsize state_size;

  /* Whether the model is of this family. If so, @plan is filled, and decode() needs no check on
   * shapes. Must refuse what it cannot be sure of, unless the probe says that it was named. */
  gboolean (*match) (TpuProbe *probe, TpuPlan *plan);

  /* Optional. Adds one frame's results. Any thread, and several at once. Values may be anything,
   * NaN too. */
  void (*decode) (TpuDecoding *decoding, gconstpointer state);
};

#define TPU_FAMILIES(X)                                                                            \
  X (none)                                                                                         \
  X (classification)                                                                               \
  X (embedding)                                                                                    \
  X (boxes)                                                                                        \
  X (ssd)                                                                                          \
  X (mediapipe)                                                                                    \
  X (ultraface)                                                                                    \
  X (yunet)                                                                                        \
  X (fastestdet)                                                                                   \
  X (yolov5)                                                                                       \
  X (yolov8)                                                                                       \
  X (yolo_end_to_end)                                                                              \
  X (yolox)                                                                                        \
  X (raw_maps)                                                                                     \
  X (detr)                                                                                         \
  X (movenet)                                                                                      \
  X (landmarks)                                                                                    \
  X (heat_maps)                                                                                    \
  X (simcc)                                                                                        \
  X (text_map)                                                                                     \
  X (text)                                                                                         \
  X (segmentation)                                                                                 \
  X (map)                                                                                          \
  X (values)                                                                                       \
  X (signal)                                                                                       \
  X (signal_whole)

#define TPU_DECLARE_FAMILY(name) extern const TpuFamily tpu_family_##name;
TPU_FAMILIES (TPU_DECLARE_FAMILY)

/**
 * tpu_family_choose:
 * @name: (nullable): the family that the user named
 * @plan: (out caller-allocates): to be cleared, whatever the result
 * @error: prints the outputs and the choices
 *
 * Returns: (transfer none) (nullable): the one family that fits
 */
const TpuFamily *tpu_family_choose (TpuProbe *probe, const gchar *name, TpuPlan *plan,
                                    GError **error);

/* Returns: (transfer none) (nullable) */
const TpuFamily *tpu_family_find (const gchar *name, GError **error);

G_END_DECLS
