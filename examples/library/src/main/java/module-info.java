module example {
    requires dev.glasshive.metrics;
}
