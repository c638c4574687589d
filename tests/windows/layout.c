// It compiles only if the headers agree with the numbers that check-layout puts before it.

#include <stddef.h>
#include <windows.h>
#include <winternl.h>

#define CHECK(type, field, offset) _Static_assert(offsetof(type, field) == (offset), #type "." #field)

CHECK(UNICODE_STRING, Length, string_LENGTH);
CHECK(UNICODE_STRING, Buffer, string_ADDRESS);

CHECK(SYSTEM_PROCESS_INFORMATION, NextEntryOffset, process_row_NEXT_OFFSET);
CHECK(SYSTEM_PROCESS_INFORMATION, NumberOfThreads, process_row_THREADS);
CHECK(SYSTEM_PROCESS_INFORMATION, CreateTime, process_row_CREATED);
CHECK(SYSTEM_PROCESS_INFORMATION, ImageName, process_row_NAME);
CHECK(SYSTEM_PROCESS_INFORMATION, UniqueProcessId, process_row_PID);
CHECK(SYSTEM_PROCESS_INFORMATION, InheritedFromUniqueProcessId, process_row_PARENT);
CHECK(SYSTEM_PROCESS_INFORMATION, SessionId, process_row_SESSION_ID);
CHECK(SYSTEM_PROCESS_INFORMATION, VirtualMemoryCounters.PagefileUsage, process_row_PRIVATE_BYTES);
CHECK(SYSTEM_PROCESS_INFORMATION, IoCounters.ReadOperationCount, process_row_IO_OPERATIONS_0);
CHECK(SYSTEM_PROCESS_INFORMATION, IoCounters.WriteOperationCount, process_row_IO_OPERATIONS_1);
CHECK(SYSTEM_PROCESS_INFORMATION, IoCounters.OtherOperationCount, process_row_IO_OPERATIONS_2);

CHECK(PEB, ProcessParameters, peb_PARAMETERS);
CHECK(RTL_USER_PROCESS_PARAMETERS, CommandLine, parameters_COMMAND_LINE);
