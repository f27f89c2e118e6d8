// Apple's ways to send a message, which GCC's runtime lacks. Cast one to the method's type.
#pragma once

#include_next <objc/message.h>

#ifdef __cplusplus
extern "C" {
#endif

void objc_msgSend(void);
void objc_msgSend_fpret(void);
void objc_msgSend_stret(void);

#ifdef __cplusplus
}
#endif
