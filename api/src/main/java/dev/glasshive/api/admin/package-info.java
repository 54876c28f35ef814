/** The operations port: the scrape, the reports, the vmodel and framework calls, and the operator's web page. */
@NullMarked
package dev.glasshive.api.admin;

import org.jspecify.annotations.NullMarked;
