/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* A packet of H.264 or H.265, in each layout. */

#include "tpu-fuzz.h"

#include "run/tpu-coded-picture.h"

void
tpu_fuzz (GBytes *input)
{
  gsize size;
  const guint8 *data = g_bytes_get_data (input, &size);

  for (guint i = 0; i < 10; i++) {
    const TpuCodedLayout layout = { .is_h264 = i < 5, .is_h265 = i >= 5, .length_size = i % 5 };
    const TpuCodedPicture picture = tpu_coded_picture_read (&layout, data, size, FALSE);

    g_assert_cmpuint (picture.layer, <, 8);
    g_assert_false (picture.is_open_key && picture.is_unreferenced);
  }
}
