// Metal's own textures and samplers. It is Objective-C++, and has not run on Apple hardware.
#pragma once

#import <Metal/Metal.h>

#include "runtime/apple/gpu.h"

namespace iron::device::apple {

id<MTLTexture> make_texture(id<MTLDevice> device, const Dispatch::Texture& described);
id<MTLSamplerState> make_sampler(id<MTLDevice> device, const Dispatch::Sampler& described);

/// Encode a copy from the texels' buffer into the texture, or back
void copy_texels(id<MTLCommandBuffer> commands, id<MTLTexture> texture,
                 const Dispatch::Texture& described, bool is_back);

}  // namespace iron::device::apple
