/* SPDX-License-Identifier: LGPL-2.1-or-later */

/* The part of ONNX Runtime's binary interface that the back end uses, so that building needs no
 * header of its own. The library's function table only grows, so positions hold for ever.
 * tests/check/ext/onnxruntime/slots.c compares this file with the real header. */

#pragma once

#include <stddef.h>
#include <stdint.h>

/* Of ONNX Runtime 1.17, the oldest that has all of TPU_ORT_SLOTS. */
#define TPU_ORT_API_VERSION 17

/* Likewise for TPU_ORT_PLUGIN_SLOTS, without which only plug-in providers are lost. */
#define TPU_ORT_PLUGIN_API_VERSION 22

/* Likewise for TPU_ORT_ASSIGNMENT_SLOTS, which tell which provider has each part of a graph. */
#define TPU_ORT_ASSIGNMENT_API_VERSION 24

/* X (name, value): each is the library's constant of the same name. */
#define TPU_ORT_CONSTANTS(X)                                                                       \
  X (ORT_LOGGING_LEVEL_WARNING, 2)                                                                 \
  X (ORT_LOGGING_LEVEL_ERROR, 3)                                                                   \
  X (ORT_NOT_IMPLEMENTED, 9)                                                                       \
  X (ORT_DISABLE_ALL, 0)                                                                           \
  X (ORT_ENABLE_BASIC, 1)                                                                          \
  X (ORT_ENABLE_EXTENDED, 2)                                                                       \
  X (ORT_ENABLE_ALL, 99)                                                                           \
  X (OrtDeviceAllocator, 0)                                                                        \
  X (OrtMemTypeDefault, 0)

#define TPU_ORT_PLUGIN_CONSTANTS(X)                                                                \
  X (OrtHardwareDeviceType_CPU, 0)                                                                 \
  X (OrtHardwareDeviceType_GPU, 1)                                                                 \
  X (OrtHardwareDeviceType_NPU, 2)

/* X (our type, the library's, its value) */
#define TPU_ORT_ELEMENT_TYPES(X)                                                                   \
  X (FLOAT32, FLOAT, 1)                                                                            \
  X (UINT8, UINT8, 2)                                                                              \
  X (INT8, INT8, 3)                                                                                \
  X (UINT16, UINT16, 4)                                                                            \
  X (INT16, INT16, 5)                                                                              \
  X (INT32, INT32, 6)                                                                              \
  X (INT64, INT64, 7)                                                                              \
  X (BOOL, BOOL, 9)                                                                                \
  X (FLOAT16, FLOAT16, 10)                                                                         \
  X (FLOAT64, DOUBLE, 11)                                                                          \
  X (UINT32, UINT32, 12)                                                                           \
  X (UINT64, UINT64, 13)

/* clang-format off */

/* X (position, result, name, parameters). An enumeration is an int or an unsigned, as it is to the
 * compiler. */
#define TPU_ORT_SLOTS(X) \
  X (1, unsigned, GetErrorCode, (const OrtStatus *)) \
  X (2, const char *, GetErrorMessage, (const OrtStatus *)) \
  X (4, OrtStatus *, CreateEnvWithCustomLogger, \
     (TpuOrtLogFunc, void *, unsigned, const char *, OrtEnv **)) \
  X (6, OrtStatus *, DisableTelemetryEvents, (const OrtEnv *)) \
  X (8, OrtStatus *, CreateSessionFromArray, \
     (const OrtEnv *, const void *, size_t, const OrtSessionOptions *, OrtSession **)) \
  X (9, OrtStatus *, Run, \
     (OrtSession *, const OrtRunOptions *, const char *const *, const OrtValue *const *, size_t, \
      const char *const *, size_t, OrtValue **)) \
  X (10, OrtStatus *, CreateSessionOptions, (OrtSessionOptions **)) \
  X (11, OrtStatus *, SetOptimizedModelFilePath, (OrtSessionOptions *, const char *)) \
  X (14, OrtStatus *, EnableProfiling, (OrtSessionOptions *, const char *)) \
  X (19, OrtStatus *, DisableCpuMemArena, (OrtSessionOptions *)) \
  X (23, OrtStatus *, SetSessionGraphOptimizationLevel, (OrtSessionOptions *, unsigned)) \
  X (24, OrtStatus *, SetIntraOpNumThreads, (OrtSessionOptions *, int)) \
  X (30, OrtStatus *, SessionGetInputCount, (const OrtSession *, size_t *)) \
  X (31, OrtStatus *, SessionGetOutputCount, (const OrtSession *, size_t *)) \
  X (33, OrtStatus *, SessionGetInputTypeInfo, (const OrtSession *, size_t, OrtTypeInfo **)) \
  X (34, OrtStatus *, SessionGetOutputTypeInfo, (const OrtSession *, size_t, OrtTypeInfo **)) \
  X (36, OrtStatus *, SessionGetInputName, (const OrtSession *, size_t, OrtAllocator *, char **)) \
  X (37, OrtStatus *, SessionGetOutputName, (const OrtSession *, size_t, OrtAllocator *, char **)) \
  X (39, OrtStatus *, CreateRunOptions, (OrtRunOptions **)) \
  X (46, OrtStatus *, RunOptionsSetTerminate, (OrtRunOptions *)) \
  X (47, OrtStatus *, RunOptionsUnsetTerminate, (OrtRunOptions *)) \
  X (49, OrtStatus *, CreateTensorWithDataAsOrtValue, \
     (const OrtMemoryInfo *, void *, size_t, const int64_t *, size_t, unsigned, OrtValue **)) \
  X (51, OrtStatus *, GetTensorMutableData, (OrtValue *, void **)) \
  X (55, OrtStatus *, CastTypeInfoToTensorInfo, \
     (const OrtTypeInfo *, const OrtTensorTypeAndShapeInfo **)) \
  X (60, OrtStatus *, GetTensorElementType, (const OrtTensorTypeAndShapeInfo *, unsigned *)) \
  X (61, OrtStatus *, GetDimensionsCount, (const OrtTensorTypeAndShapeInfo *, size_t *)) \
  X (62, OrtStatus *, GetDimensions, (const OrtTensorTypeAndShapeInfo *, int64_t *, size_t)) \
  X (63, OrtStatus *, GetSymbolicDimensions, \
     (const OrtTensorTypeAndShapeInfo *, const char **, size_t)) \
  X (65, OrtStatus *, GetTensorTypeAndShape, (const OrtValue *, OrtTensorTypeAndShapeInfo **)) \
  X (69, OrtStatus *, CreateCpuMemoryInfo, (int, int, OrtMemoryInfo **)) \
  X (76, OrtStatus *, AllocatorFree, (OrtAllocator *, void *)) \
  X (78, OrtStatus *, GetAllocatorWithDefaultOptions, (OrtAllocator **)) \
  X (93, void, ReleaseStatus, (OrtStatus *)) \
  X (95, void, ReleaseSession, (OrtSession *)) \
  X (96, void, ReleaseValue, (OrtValue *)) \
  X (97, void, ReleaseRunOptions, (OrtRunOptions *)) \
  X (98, void, ReleaseTypeInfo, (OrtTypeInfo *)) \
  X (99, void, ReleaseTensorTypeAndShapeInfo, (OrtTensorTypeAndShapeInfo *)) \
  X (100, void, ReleaseSessionOptions, (OrtSessionOptions *)) \
  X (110, OrtStatus *, SessionEndProfiling, (OrtSession *, OrtAllocator *, char **)) \
  X (125, OrtStatus *, GetAvailableProviders, (char ***, int *)) \
  X (126, OrtStatus *, ReleaseAvailableProviders, (char **, int)) \
  X (130, OrtStatus *, AddSessionConfigEntry, (OrtSessionOptions *, const char *, const char *)) \
  X (146, OrtStatus *, SessionGetProfilingStartTimeNs, (const OrtSession *, uint64_t *)) \
  X (170, OrtStatus *, SessionOptionsAppendExecutionProvider_TensorRT_V2, \
     (OrtSessionOptions *, const OrtTensorRTProviderOptionsV2 *)) \
  X (171, OrtStatus *, CreateTensorRTProviderOptions, (OrtTensorRTProviderOptionsV2 **)) \
  X (172, OrtStatus *, UpdateTensorRTProviderOptions, \
     (OrtTensorRTProviderOptionsV2 *, const char *const *, const char *const *, size_t)) \
  X (174, void, ReleaseTensorRTProviderOptions, (OrtTensorRTProviderOptionsV2 *)) \
  X (204, OrtStatus *, SessionOptionsAppendExecutionProvider_CUDA_V2, \
     (OrtSessionOptions *, const OrtCUDAProviderOptionsV2 *)) \
  X (205, OrtStatus *, CreateCUDAProviderOptions, (OrtCUDAProviderOptionsV2 **)) \
  X (206, OrtStatus *, UpdateCUDAProviderOptions, \
     (OrtCUDAProviderOptionsV2 *, const char *const *, const char *const *, size_t)) \
  X (208, void, ReleaseCUDAProviderOptions, (OrtCUDAProviderOptionsV2 *)) \
  X (216, OrtStatus *, SessionOptionsAppendExecutionProvider, \
     (OrtSessionOptions *, const char *, const char *const *, const char *const *, size_t)) \
  X (275, OrtStatus *, SessionOptionsAppendExecutionProvider_OpenVINO_V2, \
     (OrtSessionOptions *, const char *const *, const char *const *, size_t))

#define TPU_ORT_PLUGIN_SLOTS(X) \
  X (301, OrtStatus *, RegisterExecutionProviderLibrary, (OrtEnv *, const char *, const char *)) \
  X (303, OrtStatus *, GetEpDevices, (const OrtEnv *, const OrtEpDevice *const **, size_t *)) \
  X (304, OrtStatus *, SessionOptionsAppendExecutionProvider_V2, \
     (OrtSessionOptions *, OrtEnv *, const OrtEpDevice *const *, size_t, const char *const *, \
      const char *const *, size_t)) \
  X (307, unsigned, HardwareDevice_Type, (const OrtHardwareDevice *)) \
  X (316, const OrtHardwareDevice *, EpDevice_Device, (const OrtEpDevice *))

#define TPU_ORT_ASSIGNMENT_SLOTS(X) \
  X (407, OrtStatus *, Session_GetEpGraphAssignmentInfo, \
     (const OrtSession *, const OrtEpAssignedSubgraph *const **, size_t *)) \
  X (408, OrtStatus *, EpAssignedSubgraph_GetEpName, (const OrtEpAssignedSubgraph *, const char **))

/* clang-format on */

typedef struct OrtAllocator OrtAllocator;
typedef struct OrtCUDAProviderOptionsV2 OrtCUDAProviderOptionsV2;
typedef struct OrtEnv OrtEnv;
typedef struct OrtEpAssignedSubgraph OrtEpAssignedSubgraph;
typedef struct OrtEpDevice OrtEpDevice;
typedef struct OrtHardwareDevice OrtHardwareDevice;
typedef struct OrtMemoryInfo OrtMemoryInfo;
typedef struct OrtRunOptions OrtRunOptions;
typedef struct OrtSession OrtSession;
typedef struct OrtSessionOptions OrtSessionOptions;
typedef struct OrtStatus OrtStatus;
typedef struct OrtTensorRTProviderOptionsV2 OrtTensorRTProviderOptionsV2;
typedef struct OrtTensorTypeAndShapeInfo OrtTensorTypeAndShapeInfo;
typedef struct OrtTypeInfo OrtTypeInfo;
typedef struct OrtValue OrtValue;

typedef void (*TpuOrtLogFunc) (void *user_data, unsigned severity, const char *category,
                               const char *id, const char *location, const char *message);

typedef void (*TpuOrtSlot) (void);

/* What OrtGetApiBase() returns. */
typedef struct {
  const TpuOrtSlot *(*get_slots) (uint32_t api_version);
  const char *(*get_version) (void);
} TpuOrtBase;
