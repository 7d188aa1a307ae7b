/* SPDX-License-Identifier: LGPL-2.1-or-later */

#include "tpu-values.h"

void
tpu_values_add (const TpuDecoding *decoding, guint index, TpuAttributes **list)
{
  const TpuTensor *output = decoding->outputs[index];
  const TpuTable table = tpu_table_of (output, 1, FALSE);
  TpuAttribute *values =
      tpu_attribute_new_values (decoding->model, output->layer.name, NULL, table.rows);

  tpu_table_read (&table, 0, table.rows, 0, values->items);
  tpu_attributes_add (list, values);
}
