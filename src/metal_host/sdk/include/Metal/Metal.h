// Metal's compute API, as Iron provides it on Linux. Names and values are those of Apple's API.
#pragma once

#import <Metal/MTLCaptureManager.h>
#import <Metal/MTLDevice.h>
