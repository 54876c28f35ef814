/** The Open Inference Protocol over gRPC. */
@NullMarked
package dev.glasshive.api.grpc;

import org.jspecify.annotations.NullMarked;
