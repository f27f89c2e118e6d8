// libdispatch's headers look here for the protocol that its objects adopt.
#pragma once

#include <objc/objc.h>

#pragma push_macro("nil")
#import <Foundation/NSObject.h>
#pragma pop_macro("nil")
