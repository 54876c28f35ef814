<?xml version="1.0" encoding="UTF-8"?>
<assembly xmlns="http://maven.apache.org/ASSEMBLY/2.2.0">
  <id>tarball</id>
  <formats>
    <format>tar.gz</format>
  </formats>
  <fileSets>
    <fileSet>
      <directory>${project.build.directory}/glasshive</directory>
      <outputDirectory>.</outputDirectory>
      <excludes>
        <exclude>lib/prepared/**</exclude>
      </excludes>
    </fileSet>
    <fileSet>
      <directory>src/dist/completions</directory>
      <outputDirectory>share/bash-completion/completions</outputDirectory>
    </fileSet>
    <fileSet>
      <directory>..</directory>
      <outputDirectory>.</outputDirectory>
      <includes>
        <include>README.md</include>
        <include>docs/*</include>
      </includes>
    </fileSet>
  </fileSets>
</assembly>
