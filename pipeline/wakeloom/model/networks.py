"""The networks that train.network can name."""

from wakeloom.model.compact import CompactNetwork
from wakeloom.model.coursera import CourseraNetwork
from wakeloom.model.network import Network

NETWORKS: dict[str, type[Network]] = {"compact": CompactNetwork, "coursera": CourseraNetwork}
