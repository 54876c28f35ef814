# From the checkout's root: docker build --file deploy/Dockerfile --tag glasshive .
FROM maven:3.9-eclipse-temurin-17 AS build
COPY . /source
RUN mvn --batch-mode --quiet --file /source/pom.xml -DskipTests -Dtarball.skip -Dprepare.skip --projects cli --also-make package

FROM eclipse-temurin:17-jre-noble
# ONNX Runtime's text operators need this locale.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends locales \
 && localedef -i en_US -f UTF-8 en_US.UTF-8 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --create-home glasshive
COPY --from=build /source/cli/target/glasshive /opt/glasshive
ENV LANG=en_US.UTF-8 PATH=/opt/glasshive/bin:$PATH GLASSHIVE_HOST=0.0.0.0
RUN glasshive prepare
USER 10001
EXPOSE 8080 8081 8082 8083
ENTRYPOINT ["glasshive"]
CMD ["serve", "/models"]
