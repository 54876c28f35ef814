/** Amazon S3 and compatible stores, through the AWS SDK. */
@NullMarked
package dev.glasshive.s3;

import org.jspecify.annotations.NullMarked;
