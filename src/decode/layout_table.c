// The payloads of the runtime's events, which a trace does not describe. The authority is ClrEtwAll.man in
// dotnet/runtime.
#include "decode/layout_table.h"

#include <stddef.h>

static const char method_fields[] = "MethodID:u64 ModuleID:u64 MethodStartAddress:u64 MethodSize:u32 MethodToken:u32 "
                                    "MethodFlags:u32 v1 ClrInstanceID:u16 v2 ReJITID:u64";
static const char named_method_fields[] =
    "MethodID:u64 ModuleID:u64 MethodStartAddress:u64 MethodSize:u32 MethodToken:u32 MethodFlags:u32 "
    "MethodNamespace:str16 MethodName:str16 MethodSignature:str16 v1 ClrInstanceID:u16 v2 ReJITID:u64";
static const char domain_module_fields[] = "ModuleID:u64 AssemblyID:u64 AppDomainID:u64 ModuleFlags:u32 Reserved1:u32 "
                                           "ModuleILPath:str16 ModuleNativePath:str16 v1 ClrInstanceID:u16";
static const char module_fields[] =
    "ModuleID:u64 AssemblyID:u64 ModuleFlags:u32 Reserved1:u32 ModuleILPath:str16 ModuleNativePath:str16 v1 "
    "ClrInstanceID:u16 v2 ManagedPdbSignature:guid ManagedPdbAge:u32 ManagedPdbBuildPath:str16 NativePdbSignature:guid "
    "NativePdbAge:u32 NativePdbBuildPath:str16 v3 NativeBuildID:str16";
static const char assembly_fields[] =
    "AssemblyID:u64 AppDomainID:u64 BindingID:u64 AssemblyFlags:u32 FullyQualifiedAssemblyName:str16 ClrInstanceID:u16";
static const char app_domain_fields[] =
    "AppDomainID:u64 AppDomainFlags:u32 AppDomainName:str16 v1 AppDomainIndex:u32 ClrInstanceID:u16";
static const char il_map_fields[] =
    "MethodID:u64 ReJITID:u64 MethodExtent:u8 CountOfMapEntries:u16 ILOffsets:u32[CountOfMapEntries] "
    "NativeOffsets:u32[CountOfMapEntries] ClrInstanceID:u16";
static const char runtime_information_fields[] =
    "ClrInstanceID:u16 Sku:u16 BclMajorVersion:u16 BclMinorVersion:u16 BclBuildNumber:u16 BclQfeNumber:u16 "
    "VMMajorVersion:u16 VMMinorVersion:u16 VMBuildNumber:u16 VMQfeNumber:u16 StartupFlags:u32 StartupMode:u8 "
    "CommandLine:str16 ComObjectGuid:guid RuntimeDllPath:str16";
static const char stack_walk_fields[] =
    "ClrInstanceID:u16 Reserved1:u8 Reserved2:u8 FrameCount:u32 Stack:ptr[FrameCount]";
static const char thread_fields[] =
    "ManagedThreadID:u64 AppDomainID:u64 Flags:u32 ManagedThreadIndex:u32 OSThreadID:u32 ClrInstanceID:u16";
static const char module_range_fields[] = "ClrInstanceID:u16 ModuleID:u64 RangeBegin:u32 RangeSize:u32 RangeType:u8";
static const char worker_counts_fields[] = "ActiveWorkerThreadCount:u32 RetiredWorkerThreadCount:u32 ClrInstanceID:u16";
static const char io_thread_counts_fields[] = "IOThreadCount:u32 RetiredIOThreads:u32 v1 ClrInstanceID:u16";
static const char sampled_object_fields[] =
    "Address:ptr TypeID:ptr ObjectCountForTypeSample:u32 TotalSizeForTypeSample:u64 ClrInstanceID:u16";
static const char handler_fields[] = "EntryEIP:u64 MethodID:u64 MethodName:str16 ClrInstanceID:u16";

const struct layout runtime_layouts[] = {
    {1, "GCStart", NULL, "Count:u32 Depth:u32 Reason:u32 Type:u32 ClrInstanceID:u16 v2 ClientSequenceNumber:u64"},
    {2, "GCEnd", "GC/Stop", "Count:u32 Depth:u32 ClrInstanceID:u16"},
    {3, "GCRestartEEEnd", "GC/RestartEEStop", "v1 ClrInstanceID:u16"},
    {4, "GCHeapStats", NULL,
     "GenerationSize0:u64 TotalPromotedSize0:u64 GenerationSize1:u64 TotalPromotedSize1:u64 GenerationSize2:u64 "
     "TotalPromotedSize2:u64 GenerationSize3:u64 TotalPromotedSize3:u64 FinalizationPromotedSize:u64 "
     "FinalizationPromotedCount:u64 PinnedObjectCount:u32 SinkBlockCount:u32 GCHandleCount:u32 v1 ClrInstanceID:u16 v2 "
     "GenerationSize4:u64 TotalPromotedSize4:u64"},
    {5, "GCCreateSegment", NULL, "Address:u64 Size:u64 Type:u32 v1 ClrInstanceID:u16"},
    {6, "GCFreeSegment", NULL, "Address:u64 v1 ClrInstanceID:u16"},
    {7, "GCRestartEEBegin", "GC/RestartEEStart", "v1 ClrInstanceID:u16"},
    {8, "GCSuspendEEEnd", "GC/SuspendEEStop", "v1 ClrInstanceID:u16"},
    {9, "GCSuspendEEBegin", "GC/SuspendEEStart", "Reason:u32 Count:u32 ClrInstanceID:u16"},
    {10, "GCAllocationTick", NULL,
     "AllocationAmount:u32 AllocationKind:u32 v1 ClrInstanceID:u16 v2 AllocationAmount64:u64 TypeID:ptr TypeName:str16 "
     "HeapIndex:u32 v3 Address:ptr v4 ObjectSize:u64"},
    {11, "GCCreateConcurrentThread", NULL, "v1 ClrInstanceID:u16"},
    {12, "GCTerminateConcurrentThread", NULL, "v1 ClrInstanceID:u16"},
    {13, "GCFinalizersEnd", "GC/FinalizersStop", "Count:u32 v1 ClrInstanceID:u16"},
    {14, "GCFinalizersBegin", "GC/FinalizersStart", "v1 ClrInstanceID:u16"},
    {15, "BulkType", "Type/BulkType",
     "Count:u32 ClrInstanceID:u16 Values:{TypeID:u64 ModuleID:u64 TypeNameID:u32 Flags:u32 CorElementType:u8 "
     "Name:str16 TypeParameterCount:u32 TypeParameters:u64[TypeParameterCount]}[Count]"},
    {16, "GCBulkRootEdge", NULL,
     "Index:u32 Count:u32 ClrInstanceID:u16 Values:{RootedNodeAddress:ptr GCRootKind:u8 GCRootFlag:u32 "
     "GCRootID:ptr}[Count]"},
    {17, "GCBulkRootConditionalWeakTableElementEdge", NULL,
     "Index:u32 Count:u32 ClrInstanceID:u16 Values:{GCKeyNodeID:ptr GCValueNodeID:ptr GCRootID:ptr}[Count]"},
    {18, "GCBulkNode", NULL,
     "Index:u32 Count:u32 ClrInstanceID:u16 Values:{Address:ptr Size:u64 TypeID:u64 EdgeCount:u64}[Count]"},
    {19, "GCBulkEdge", NULL, "Index:u32 Count:u32 ClrInstanceID:u16 Values:{Value:ptr ReferencingFieldID:u32}[Count]"},
    {20, "GCSampledObjectAllocationHigh", "GC/SampledObjectAllocation", sampled_object_fields},
    {21, "GCBulkSurvivingObjectRanges", NULL,
     "Index:u32 Count:u32 ClrInstanceID:u16 Values:{RangeBase:ptr RangeLength:u64}[Count]"},
    {22, "GCBulkMovedObjectRanges", NULL,
     "Index:u32 Count:u32 ClrInstanceID:u16 Values:{OldRangeBase:ptr NewRangeBase:ptr RangeLength:u64}[Count]"},
    {23, "GCGenerationRange", NULL,
     "Generation:u8 RangeStart:ptr RangeUsedLength:u64 RangeReservedLength:u64 ClrInstanceID:u16"},
    {25, "GCMarkStackRoots", NULL, "HeapNum:u32 ClrInstanceID:u16"},
    {26, "GCMarkFinalizeQueueRoots", NULL, "HeapNum:u32 ClrInstanceID:u16"},
    {27, "GCMarkHandles", NULL, "HeapNum:u32 ClrInstanceID:u16"},
    {28, "GCMarkOlderGenerationRoots", "GC/MarkCards", "HeapNum:u32 ClrInstanceID:u16"},
    {29, "FinalizeObject", "GC/FinalizeObject", "TypeID:ptr ObjectID:ptr ClrInstanceID:u16"},
    {30, "SetGCHandle", "GC/SetGCHandle",
     "HandleID:ptr ObjectID:ptr Kind:u32 Generation:u32 AppDomainID:u64 ClrInstanceID:u16"},
    {31, "DestroyGCHandle", "GC/DestoryGCHandle", "HandleID:ptr ClrInstanceID:u16"},
    {32, "GCSampledObjectAllocationLow", "GC/SampledObjectAllocation", sampled_object_fields},
    {33, "PinObjectAtGCTime", "GC/PinObjectAtGCTime",
     "HandleID:ptr ObjectID:ptr ObjectSize:u64 TypeName:str16 ClrInstanceID:u16"},
    {35, "GCTriggered", NULL, "Reason:u32 ClrInstanceID:u16"},
    {36, "GCBulkRootCCW", NULL,
     "Count:u32 ClrInstanceID:u16 Values:{GCRootID:u64 ObjectID:u64 TypeID:u64 IUnknown:u64 RefCount:u32 "
     "PeggedRefCount:u32 Flags:u32}[Count]"},
    {37, "GCBulkRCW", NULL,
     "Count:u32 ClrInstanceID:u16 Values:{ObjectID:u64 TypeID:u64 IUnknown:u64 VTable:u64 RefCount:u32 "
     "Flags:u32}[Count]"},
    {38, "GCBulkRootStaticVar", NULL,
     "Count:u32 AppDomainID:u64 ClrInstanceID:u16 Values:{GCRootID:u64 ObjectID:u64 TypeID:u64 Flags:u32 "
     "FieldName:str16}[Count]"},
    {39, "GCDynamicEvent", NULL, "Name:str16 DataSize:u32 Data:u8[DataSize] ClrInstanceID:u16"},
    {44, "IOThreadCreate", "IOThreadCreation/Start", io_thread_counts_fields},
    {45, "IOThreadTerminate", "IOThreadCreation/Stop", io_thread_counts_fields},
    {46, "IOThreadRetire", "IOThreadRetirement/Start", io_thread_counts_fields},
    {47, "IOThreadUnretire", "IOThreadRetirement/Stop", io_thread_counts_fields},
    {50, "ThreadPoolWorkerThreadStart", NULL, worker_counts_fields},
    {51, "ThreadPoolWorkerThreadStop", NULL, worker_counts_fields},
    {52, "ThreadPoolWorkerThreadRetirementStart", NULL, worker_counts_fields},
    {53, "ThreadPoolWorkerThreadRetirementStop", NULL, worker_counts_fields},
    {54, "ThreadPoolWorkerThreadAdjustmentSample", NULL, "Throughput:f64 ClrInstanceID:u16"},
    {55, "ThreadPoolWorkerThreadAdjustmentAdjustment", NULL,
     "AverageThroughput:f64 NewWorkerThreadCount:u32 Reason:u32 ClrInstanceID:u16"},
    {56, "ThreadPoolWorkerThreadAdjustmentStats", NULL,
     "Duration:f64 Throughput:f64 ThreadWave:f64 ThroughputWave:f64 ThroughputErrorEstimate:f64 "
     "AverageThroughputErrorEstimate:f64 ThroughputRatio:f64 Confidence:f64 NewControlSetting:f64 "
     "NewThreadWaveMagnitude:u16 ClrInstanceID:u16"},
    {57, "ThreadPoolWorkerThreadWait", NULL, worker_counts_fields},
    {58, "YieldProcessorMeasurement", "YieldProcessorMeasurement/Info",
     "ClrInstanceID:u16 NsPerYield:f64 EstablishedNsPerYield:f64"},
    {59, "ThreadPoolMinMaxThreads", "ThreadPoolMinMaxThreads/Info",
     "MinWorkerThreads:u16 MaxWorkerThreads:u16 MinIOCompletionThreads:u16 MaxIOCompletionThreads:u16 "
     "ClrInstanceID:u16"},
    {60, "ThreadPoolWorkingThreadCount", "ThreadPoolWorkingThreadCount/Start", "Count:u32 ClrInstanceID:u16"},
    {61, "ThreadPoolEnqueue", NULL, "WorkID:ptr ClrInstanceID:u16"},
    {62, "ThreadPoolDequeue", NULL, "WorkID:ptr ClrInstanceID:u16"},
    {63, "ThreadPoolIOEnqueue", NULL, "NativeOverlapped:ptr Overlapped:ptr MultiDequeues:bool32 ClrInstanceID:u16"},
    {64, "ThreadPoolIODequeue", NULL, "NativeOverlapped:ptr Overlapped:ptr ClrInstanceID:u16"},
    {65, "ThreadPoolIOPack", NULL, "NativeOverlapped:ptr Overlapped:ptr ClrInstanceID:u16"},
    {70, "ThreadCreating", NULL, "ID:ptr ClrInstanceID:u16"},
    {71, "ThreadRunning", NULL, "ID:ptr ClrInstanceID:u16"},
    {72, "MethodDetails", "Method/MethodDetails",
     "MethodID:u64 TypeID:u64 MethodToken:u32 TypeParameterCount:u32 LoaderModuleID:u64 "
     "TypeParameters:u64[TypeParameterCount]"},
    {73, "TypeLoadStart", NULL, "TypeLoadStartID:u32 ClrInstanceID:u16"},
    {74, "TypeLoadStop", NULL, "TypeLoadStartID:u32 ClrInstanceID:u16 LoadLevel:u16 TypeID:u64 TypeName:str16"},
    {80, "ExceptionThrown", "Exception/Start",
     "ExceptionType:str16 ExceptionMessage:str16 ExceptionEIP:ptr ExceptionHRESULT:u32 ExceptionFlags:u16 "
     "ClrInstanceID:u16"},
    {81, "ContentionStart", NULL,
     "ContentionFlags:u8 ClrInstanceID:u16 v2 LockID:ptr AssociatedObjectID:ptr LockOwnerThreadID:u64"},
    {82, "CLRStackWalk", NULL, stack_walk_fields},
    {83, "AppDomainMemAllocated", "AppDomainResourceManagement/MemAllocated",
     "AppDomainID:u64 Allocated:u64 ClrInstanceID:u16"},
    {84, "AppDomainMemSurvived", "AppDomainResourceManagement/MemSurvived",
     "AppDomainID:u64 Survived:u64 ProcessSurvived:u64 ClrInstanceID:u16"},
    {85, "ThreadCreated", "AppDomainResourceManagement/ThreadCreated", thread_fields},
    {86, "ThreadTerminated", "AppDomainResourceManagement/ThreadTerminated",
     "ManagedThreadID:u64 AppDomainID:u64 ClrInstanceID:u16"},
    {87, "ThreadDomainEnter", "AppDomainResourceManagement/DomainEnter",
     "ManagedThreadID:u64 AppDomainID:u64 ClrInstanceID:u16"},
    {88, "ILStubGenerated", "ILStub/StubGenerated",
     "ClrInstanceID:u16 ModuleID:u64 StubMethodID:u64 StubFlags:u32 ManagedInteropMethodToken:u32 "
     "ManagedInteropMethodNamespace:str16 ManagedInteropMethodName:str16 ManagedInteropMethodSignature:str16 "
     "NativeMethodSignature:str16 StubMethodSignature:str16 StubMethodILCode:str16"},
    {89, "ILStubCacheHit", "ILStub/StubCacheHit",
     "ClrInstanceID:u16 ModuleID:u64 StubMethodID:u64 ManagedInteropMethodToken:u32 "
     "ManagedInteropMethodNamespace:str16 ManagedInteropMethodName:str16 ManagedInteropMethodSignature:str16"},
    {90, "ContentionLockCreated", NULL, "LockID:ptr AssociatedObjectID:ptr ClrInstanceID:u16"},
    {91, "ContentionStop", NULL, "ContentionFlags:u8 ClrInstanceID:u16 v1 DurationNs:f64"},
    {141, "MethodLoad", NULL, method_fields},
    {142, "MethodUnload", NULL, method_fields},
    {143, "MethodLoadVerbose", NULL, named_method_fields},
    {144, "MethodUnloadVerbose", NULL, named_method_fields},
    {145, "MethodJittingStarted", NULL,
     "MethodID:u64 ModuleID:u64 MethodToken:u32 MethodILSize:u32 MethodNamespace:str16 MethodName:str16 "
     "MethodSignature:str16 v1 ClrInstanceID:u16"},
    {146, "MethodJitMemoryAllocatedForCode", "Method/MemoryAllocatedForJitCode",
     "MethodID:u64 ModuleID:u64 JitHotCodeRequestSize:u64 JitRODataRequestSize:u64 AllocatedSizeForJitCode:u64 "
     "JitAllocFlag:u32 ClrInstanceID:u16"},
    {151, "DomainModuleLoad", "Loader/DomainModuleLoad", domain_module_fields},
    {152, "ModuleLoad", "Loader/ModuleLoad", module_fields},
    {153, "ModuleUnload", "Loader/ModuleUnload", module_fields},
    {154, "AssemblyLoad", "Loader/AssemblyLoad", assembly_fields},
    {155, "AssemblyUnload", "Loader/AssemblyUnload", assembly_fields},
    {156, "AppDomainLoad", "Loader/AppDomainLoad", app_domain_fields},
    {157, "AppDomainUnload", "Loader/AppDomainUnload", app_domain_fields},
    {158, "ModuleRangeLoad", NULL, module_range_fields},
    {159, "R2RGetEntryPoint", "Method/R2RGetEntryPoint",
     "MethodID:u64 MethodNamespace:str16 MethodName:str16 MethodSignature:str16 EntryPoint:u64 ClrInstanceID:u16"},
    {160, "R2RGetEntryPointStart", "Method/R2RGetEntryPointStart", "MethodID:u64 ClrInstanceID:u16"},
    {181, "StrongNameVerificationStart", NULL,
     "VerificationFlags:u32 ErrorCode:u32 FullyQualifiedAssemblyName:str16 v1 ClrInstanceID:u16"},
    {182, "StrongNameVerificationStop", NULL,
     "VerificationFlags:u32 ErrorCode:u32 FullyQualifiedAssemblyName:str16 v1 ClrInstanceID:u16"},
    {183, "AuthenticodeVerificationStart", NULL,
     "VerificationFlags:u32 ErrorCode:u32 ModulePath:str16 v1 ClrInstanceID:u16"},
    {184, "AuthenticodeVerificationStop", NULL,
     "VerificationFlags:u32 ErrorCode:u32 ModulePath:str16 v1 ClrInstanceID:u16"},
    {185, "MethodJitInliningSucceeded", "Method/InliningSucceeded",
     "MethodBeingCompiledNamespace:str16 MethodBeingCompiledName:str16 MethodBeingCompiledNameSignature:str16 "
     "InlinerNamespace:str16 InlinerName:str16 InlinerNameSignature:str16 InlineeNamespace:str16 InlineeName:str16 "
     "InlineeNameSignature:str16 ClrInstanceID:u16"},
    {186, "MethodJitInliningFailed", "Method/InliningFailedAnsi",
     "MethodBeingCompiledNamespace:str16 MethodBeingCompiledName:str16 MethodBeingCompiledNameSignature:str16 "
     "InlinerNamespace:str16 InlinerName:str16 InlinerNameSignature:str16 InlineeNamespace:str16 InlineeName:str16 "
     "InlineeNameSignature:str16 FailAlways:bool32 FailReason:str8 ClrInstanceID:u16"},
    {187, "RuntimeInformationStart", "Runtime/Start", runtime_information_fields},
    {188, "MethodJitTailCallSucceeded", "Method/TailCallSucceeded",
     "MethodBeingCompiledNamespace:str16 MethodBeingCompiledName:str16 MethodBeingCompiledNameSignature:str16 "
     "CallerNamespace:str16 CallerName:str16 CallerNameSignature:str16 CalleeNamespace:str16 CalleeName:str16 "
     "CalleeNameSignature:str16 TailPrefix:bool32 TailCallType:u32 ClrInstanceID:u16"},
    {189, "MethodJitTailCallFailed", "Method/TailCallFailedAnsi",
     "MethodBeingCompiledNamespace:str16 MethodBeingCompiledName:str16 MethodBeingCompiledNameSignature:str16 "
     "CallerNamespace:str16 CallerName:str16 CallerNameSignature:str16 CalleeNamespace:str16 CalleeName:str16 "
     "CalleeNameSignature:str16 TailPrefix:bool32 FailReason:str8 ClrInstanceID:u16"},
    {190, "MethodILToNativeMap", NULL, il_map_fields},
    {191, "MethodJitTailCallFailed", "Method/TailCallFailed",
     "MethodBeingCompiledNamespace:str16 MethodBeingCompiledName:str16 MethodBeingCompiledNameSignature:str16 "
     "CallerNamespace:str16 CallerName:str16 CallerNameSignature:str16 CalleeNamespace:str16 CalleeName:str16 "
     "CalleeNameSignature:str16 TailPrefix:bool32 FailReason:str16 ClrInstanceID:u16"},
    {192, "MethodJitInliningFailed", "Method/InliningFailed",
     "MethodBeingCompiledNamespace:str16 MethodBeingCompiledName:str16 MethodBeingCompiledNameSignature:str16 "
     "InlinerNamespace:str16 InlinerName:str16 InlinerNameSignature:str16 InlineeNamespace:str16 InlineeName:str16 "
     "InlineeNameSignature:str16 FailAlways:bool32 FailReason:str16 ClrInstanceID:u16"},
    {200, "IncreaseMemoryPressure", NULL, "BytesAllocated:u64 ClrInstanceID:u16"},
    {201, "DecreaseMemoryPressure", NULL, "BytesFreed:u64 ClrInstanceID:u16"},
    {202, "GCMarkWithType", "GC/Mark", "HeapNum:u32 ClrInstanceID:u16 Type:u32 Bytes:u64"},
    {203, "GCJoin", NULL, "Heap:u32 JoinTime:u32 JoinType:u32 ClrInstanceID:u16 JoinID:u32"},
    {204, "GCPerHeapHistory", NULL,
     "ClrInstanceID:u16 FreeListAllocated:ptr FreeListRejected:ptr EndOfSegAllocated:ptr CondemnedAllocated:ptr "
     "PinnedAllocated:ptr PinnedAllocatedAdvance:ptr RunningFreeListEfficiency:u32 CondemnReasons0:u32 "
     "CondemnReasons1:u32 CompactMechanisms:u32 ExpandMechanisms:u32 HeapIndex:u32 ExtraGen0Commit:ptr Count:u32 "
     "Values:{SizeBefore:ptr FreeListBefore:ptr FreeObjBefore:ptr SizeAfter:ptr FreeListAfter:ptr FreeObjAfter:ptr "
     "In:ptr PinnedSurv:ptr NonePinnedSurv:ptr NewAllocation:ptr}[Count]"},
    {205, "GCGlobalHeapHistory", NULL,
     "FinalYoungestDesired:u64 NumHeaps:i32 CondemnedGeneration:u32 Gen0ReductionCount:u32 Reason:u32 "
     "GlobalMechanisms:u32 ClrInstanceID:u16 PauseMode:u32 MemoryPressure:u32 v3 CondemnReasons0:u32 "
     "CondemnReasons1:u32 v4 Count:u32 Times:u32[Count]"},
    {206, "GenAwareBegin", "GC/GenAwareBegin", "Count:u32 ClrInstanceID:u16"},
    {207, "GenAwareEnd", "GC/GenAwareEnd", "Count:u32 ClrInstanceID:u16"},
    {208, "GCLOHCompact", NULL,
     "ClrInstanceID:u16 Count:u16 Values:{TimePlan:u32 TimeCompact:u32 TimeRelocate:u32 TotalRefs:ptr "
     "ZeroRefs:ptr}[Count]"},
    {209, "GCFitBucketInfo", NULL,
     "ClrInstanceID:u16 BucketKind:u16 TotalSize:u64 Count:u16 Values:{Index:u16 Count:u32 Size:ptr}[Count]"},
    {240, "DebugIPCEventStart", NULL, ""},
    {241, "DebugIPCEventEnd", NULL, ""},
    {242, "DebugExceptionProcessingStart", NULL, ""},
    {243, "DebugExceptionProcessingEnd", NULL, ""},
    {250, "ExceptionCatchStart", NULL, handler_fields},
    {251, "ExceptionCatchStop", NULL, ""},
    {252, "ExceptionFinallyStart", NULL, handler_fields},
    {253, "ExceptionFinallyStop", NULL, ""},
    {254, "ExceptionFilterStart", NULL, handler_fields},
    {255, "ExceptionFilterStop", NULL, ""},
    {256, "ExceptionThrownStop", "Exception/Stop", ""},
    {260, "CodeSymbols", "CodeSymbols/Start",
     "ModuleId:u64 TotalChunks:u16 ChunkNumber:u16 ChunkLength:u32 Chunk:u8[ChunkLength] ClrInstanceID:u16"},
    {270, "EventSource", "EventSourceEvent", "EventID:i32 EventName:str16 EventSourceName:str16 Payload:str16"},
    {280, "TieredCompilationSettings", NULL, "ClrInstanceID:u16 Flags:u32"},
    {281, "TieredCompilationPause", NULL, "ClrInstanceID:u16"},
    {282, "TieredCompilationResume", NULL, "ClrInstanceID:u16 NewMethodCount:u32"},
    {283, "TieredCompilationBackgroundJitStart", NULL, "ClrInstanceID:u16 PendingMethodCount:u32"},
    {284, "TieredCompilationBackgroundJitStop", NULL, "ClrInstanceID:u16 PendingMethodCount:u32 JittedMethodCount:u32"},
    {290, "AssemblyLoadStart", "AssemblyLoader/Start",
     "ClrInstanceID:u16 AssemblyName:str16 AssemblyPath:str16 RequestingAssembly:str16 AssemblyLoadContext:str16 "
     "RequestingAssemblyLoadContext:str16"},
    {291, "AssemblyLoadStop", "AssemblyLoader/Stop",
     "ClrInstanceID:u16 AssemblyName:str16 AssemblyPath:str16 RequestingAssembly:str16 AssemblyLoadContext:str16 "
     "RequestingAssemblyLoadContext:str16 Success:bool32 ResultAssemblyName:str16 ResultAssemblyPath:str16 "
     "Cached:bool32"},
    {292, "ResolutionAttempted", "AssemblyLoader/ResolutionAttempted",
     "ClrInstanceID:u16 AssemblyName:str16 Stage:u16 AssemblyLoadContext:str16 Result:u16 ResultAssemblyName:str16 "
     "ResultAssemblyPath:str16 ErrorMessage:str16"},
    {293, "AssemblyLoadContextResolvingHandlerInvoked", "AssemblyLoader/AssemblyLoadContextResolvingHandlerInvoked",
     "ClrInstanceID:u16 AssemblyName:str16 HandlerName:str16 AssemblyLoadContext:str16 ResultAssemblyName:str16 "
     "ResultAssemblyPath:str16"},
    {294, "AppDomainAssemblyResolveHandlerInvoked", "AssemblyLoader/AppDomainAssemblyResolveHandlerInvoked",
     "ClrInstanceID:u16 AssemblyName:str16 HandlerName:str16 ResultAssemblyName:str16 ResultAssemblyPath:str16"},
    {295, "AssemblyLoadFromResolveHandlerInvoked", "AssemblyLoader/AssemblyLoadFromResolveHandlerInvoked",
     "ClrInstanceID:u16 AssemblyName:str16 IsTrackedLoad:bool32 RequestingAssemblyPath:str16 "
     "ComputedRequestedAssemblyPath:str16"},
    {296, "KnownPathProbed", "AssemblyLoader/KnownPathProbed",
     "ClrInstanceID:u16 FilePath:str16 Source:u16 Result:i32"},
    {297, "JitInstrumentationData", "JitInstrumentationData/InstrumentationData",
     "ClrInstanceID:u16 MethodFlags:u32 DataSize:u32 MethodID:u64 Data:u8[DataSize]"},
    {298, "JitInstrumentationDataVerbose", "JitInstrumentationDataVerbose/InstrumentationData",
     "ClrInstanceID:u16 MethodFlags:u32 DataSize:u32 MethodID:u64 ModuleID:u64 MethodToken:u32 MethodNamespace:str16 "
     "MethodName:str16 MethodSignature:str16 Data:u8[DataSize]"},
    {299, "ProfilerMessage", NULL, "ClrInstanceID:u16 Message:str16"},
    {300, "ExecutionCheckpoint", "ExecutionCheckpoint/ExecutionCheckpoint",
     "ClrInstanceID:u16 Name:str16 Timestamp:i64"},
    {301, "WaitHandleWaitStart", NULL, "WaitSource:u8 AssociatedObjectID:ptr ClrInstanceID:u16"},
    {302, "WaitHandleWaitStop", NULL, "ClrInstanceID:u16"},
    {303, "AllocationSampled", "AllocationSampling/AllocationSampled",
     "AllocationKind:u32 ClrInstanceID:u16 TypeID:ptr TypeName:str16 Address:ptr ObjectSize:u64 SampledByteOffset:u64"},
    {0},
};

const struct layout rundown_layouts[] = {
    {0, "CLRStackWalkDCStart", "ClrStack/Walk", stack_walk_fields},
    {10, "GCSettingsRundown", NULL,
     "HardLimit:u64 LOHThreshold:u64 PhysicalMemoryConfig:u64 Gen0MinBudgetConfig:u64 Gen0MaxBudgetConfig:u64 "
     "HighMemPercentConfig:u32 BitSettings:u32 ClrInstanceID:u16"},
    {141, "MethodDCStart", NULL, method_fields},
    {142, "MethodDCEnd", "Method/DCStop", method_fields},
    {143, "MethodDCStartVerbose", NULL, named_method_fields},
    {144, "MethodDCEndVerbose", "Method/DCStopVerbose", named_method_fields},
    {145, "DCStartComplete", "Method/DCStartComplete", "v1 ClrInstanceID:u16"},
    {146, "DCEndComplete", "Method/DCStopComplete", "v1 ClrInstanceID:u16"},
    {147, "DCStartInit", "Method/DCStartInit", "v1 ClrInstanceID:u16"},
    {148, "DCEndInit", "Method/DCStopInit", "v1 ClrInstanceID:u16"},
    {149, "MethodDCStartILToNativeMap", "Method/ILToNativeMapDCStart", il_map_fields},
    {150, "MethodDCEndILToNativeMap", "Method/ILToNativeMapDCStop", il_map_fields},
    {151, "DomainModuleDCStart", "Loader/DomainModuleDCStart", domain_module_fields},
    {152, "DomainModuleDCEnd", "Loader/DomainModuleDCStop", domain_module_fields},
    {153, "ModuleDCStart", "Loader/ModuleDCStart", module_fields},
    {154, "ModuleDCEnd", "Loader/ModuleDCStop", module_fields},
    {155, "AssemblyDCStart", "Loader/AssemblyDCStart", assembly_fields},
    {156, "AssemblyDCEnd", "Loader/AssemblyDCStop", assembly_fields},
    {157, "AppDomainDCStart", "Loader/AppDomainDCStart", app_domain_fields},
    {158, "AppDomainDCEnd", "Loader/AppDomainDCStop", app_domain_fields},
    {159, "ThreadDC", "Loader/ThreadDCStop", thread_fields},
    {160, "ModuleRangeDCStart", NULL, module_range_fields},
    {161, "ModuleRangeDCEnd", NULL, module_range_fields},
    {187, "RuntimeInformationDCStart", "Runtime/Start", runtime_information_fields},
    {280, "TieredCompilationSettingsDCStart", "TieredCompilationRundown/SettingsDCStart",
     "ClrInstanceID:u16 Flags:u32"},
    {300, "ExecutionCheckpointDCEnd", "ExecutionCheckpointRundown/ExecutionCheckpointDCEnd",
     "ClrInstanceID:u16 Name:str16 Timestamp:i64"},
    {0},
};

// The steps of a background collection, which the `gc-collect` profile records.
const struct layout private_layouts[] = {
    {11, "BGCStart", NULL, "ClrInstanceID:u16"},
    {12, "BGC1stNonConEnd", NULL, "ClrInstanceID:u16"},
    {13, "BGC1stConEnd", NULL, "ClrInstanceID:u16"},
    {14, "BGC2ndNonConBegin", NULL, "ClrInstanceID:u16"},
    {15, "BGC2ndNonConEnd", NULL, "ClrInstanceID:u16"},
    {16, "BGC2ndConBegin", NULL, "ClrInstanceID:u16"},
    {17, "BGC2ndConEnd", NULL, "ClrInstanceID:u16"},
    {18, "BGCPlanEnd", NULL, "ClrInstanceID:u16"},
    {19, "BGCSweepEnd", NULL, "ClrInstanceID:u16"},
    {20, "BGCDrainMark", NULL, "Objects:u64 ClrInstanceID:u16"},
    {21, "BGCRevisit", NULL, "Pages:u64 Objects:u64 IsLarge:u32 ClrInstanceID:u16"},
    {22, "BGCOverflow", NULL, "Min:u64 Max:u64 Objects:u64 IsLarge:u32 ClrInstanceID:u16"},
    {23, "BGCAllocWaitBegin", NULL, "Reason:u32 ClrInstanceID:u16"},
    {24, "BGCAllocWaitEnd", NULL, "Reason:u32 ClrInstanceID:u16"},
    {25, "GCFullNotify", NULL, "GenNumber:u32 IsAlloc:u32 ClrInstanceID:u16"},
    {0},
};

const struct layout sampler_layouts[] = {
    {0, "ThreadSample", NULL, "Type:u32"},
    {0},
};
