// Prints the forecast on standard input. export.py says how to build this.
#include <iostream>
#include <iterator>
#include <vector>

#include "weather_generated.h"

int main() {
  const std::vector<uint8_t> data(std::istreambuf_iterator<char>(std::cin), {});
  flatbuffers::Verifier verifier(data.data(), data.size());
  if (!weather::VerifyForecastBuffer(verifier)) {
    std::cerr << "this is not a forecast\n";
    return 1;
  }
  const weather::Forecast* forecast = weather::GetForecast(data.data());
  std::cout << forecast->station()->str() << " at " << forecast->altitude() << " m\n";
  if (forecast->hours()) {
    for (const weather::Hour* hour : *forecast->hours()) {
      std::cout << hour->celsius() << " C, " << weather::EnumNameSky(hour->sky()) << "\n";
    }
  }
}
