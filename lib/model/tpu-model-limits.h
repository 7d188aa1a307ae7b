/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The limits that files, properties and decoders all keep to. docs/models.md lists them. */

#pragma once

#define TPU_MAX_CLASSES 262144
#define TPU_MAX_KEYPOINTS 1024

/* The objects, classes or segments of one inference. */
#define TPU_MAX_RESULTS 4096

#define TPU_MIN_CROP_FRACTION 0.01
