# UNTESTED: no container engine has built this file. test/package/run does test the
# .deb that it installs.
FROM debian:12-slim AS build
RUN apt-get update && apt-get install -y --no-install-recommends \
      cmake dpkg-dev file g++ ninja-build \
      libabsl-dev libboost1.81-dev libboost-json1.81-dev libcli11-dev libfmt-dev \
      libsimdjson-dev libspdlog-dev libssl-dev libyaml-cpp-dev prometheus-cpp-dev
COPY . /src
RUN cmake -S /src -B /build -G Ninja -DCMAKE_UNITY_BUILD=ON -DNSCTL_BUILD_TESTS=OFF \
    && cmake --build /build --target package

FROM debian:12-slim
COPY --from=build /build/nsctl_*.deb /tmp/
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates /tmp/nsctl_*.deb \
    && rm -rf /var/lib/apt/lists/* /tmp/nsctl_*.deb
USER 65532:65532
ENTRYPOINT ["nsctl"]
CMD ["run"]
