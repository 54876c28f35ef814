/**
 * Runs ONNX files whose graph is ONNX-ML trees or linear models. The reference is what ONNX Runtime 1.28 answers, even where
 * that departs from the specification. While a file is read, a {@code ModelException} means that it is declined.
 */
@NullMarked
package dev.glasshive.forest.onnx;

import org.jspecify.annotations.NullMarked;
