<?xml version="1.0" encoding="UTF-8"?>
<!-- Spark's connector for Unity Catalog, and the client of the same release. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>silt.tests</groupId>
  <artifactId>unity-spark</artifactId>
  <version>1</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>io.unitycatalog</groupId>
      <artifactId>unitycatalog-spark_4.1_2.13</artifactId>
      <version>0.6.0</version>
    </dependency>
  </dependencies>
</project>
