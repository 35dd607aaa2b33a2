<?xml version="1.0" encoding="UTF-8"?>
<!-- Delta's jars for the Spark that the tests start. Spark itself comes with pyspark. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>silt.tests</groupId>
  <artifactId>spark</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>io.delta</groupId>
      <artifactId>delta-spark_4.1_2.13</artifactId>
      <version>4.3.1</version>
    </dependency>
  </dependencies>
</project>
