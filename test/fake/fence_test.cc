#include "fake/rig.h"

namespace nsctl::fake {
namespace {

TEST(Fence, KeepsOnlyStockAndMarkedSweepsOutOfLiveNamespacesAndOnlyWithBothObjects) {
  Rig rig({}, {.name = "stock"});
  const auto delete_one = [&] {
    rig.server.Create("configmaps", "shop", "c").IgnoreError();
    return rig.Send(Method::kDelete, kShopConfigMaps).status;
  };
  Ok(rig.server.Create("validatingadmissionpolicies.admissionregistration.k8s.io", "",
                       "nsctl-fence"));
  EXPECT_EQ(delete_one(), 200);
  Ok(rig.server.Create("validatingadmissionpolicybindings.admissionregistration.k8s.io", "",
                       "nsctl-fence"));
  EXPECT_EQ(delete_one(), 403);
  EXPECT_EQ(rig.server.CountObjects("configmaps"), 1);

  const Connection stock = std::exchange(rig.connection, rig.server.Connect({.name = "owner"}));
  EXPECT_EQ(delete_one(), 200);
  rig.AddConfigMaps(1);
  EXPECT_EQ(rig.Send(Method::kDelete, kShopConfigMaps, R"({"preconditions":{}})").status, 403);
  EXPECT_EQ(rig.Send(Method::kDelete, kShopConfigMaps).status, 200);

  rig.connection = stock;
  rig.AddConfigMaps(1);
  Ok(rig.server.DeleteNamespace("shop"));
  EXPECT_EQ(delete_one(), 200);
  EXPECT_EQ(rig.server.CountObjects("configmaps"), 0);
}

}  // namespace
}  // namespace nsctl::fake
