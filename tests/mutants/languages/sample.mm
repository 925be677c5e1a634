#import <Metal/Metal.h>

@interface Runner : NSObject
- (int)accept:(int)k with:(float *)p;
@end

@implementation Runner
- (int)accept:(int)k with:(float *)p {
    @autoreleasepool {
        id<MTLBuffer> buffer = [[self device] newBufferWithLength:std::max(k, n) * size options:flags];
        [encoder setLabel:@"accept [a b]"];
        [commands addCompletedHandler:^(id<MTLCommandBuffer> done) {
          count++;
        }];
    }
    return p[k] < limit;
}

- (void)reset {
    count = 0;
}
@end
