/** Tensors, signatures, and the interface of a model runtime. */
module dev.glasshive.inference {
    requires static org.jspecify;

    exports dev.glasshive.inference;
}
